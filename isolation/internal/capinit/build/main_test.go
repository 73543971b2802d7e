package main

import (
	"os"
	"strings"
	"testing"
)

const built = "../../image/built/"

// noted is the compiler and the source that the embedded inits came from.
func noted(t *testing.T) (toolchain, source string) {
	text, err := os.ReadFile(built + "source.txt")
	if err != nil {
		t.Fatal(err)
	}
	toolchain, source, _ = strings.Cut(strings.TrimSpace(string(text)), " ")
	return toolchain, source
}

func TestTheInitsWereBuiltFromTodaysSource(t *testing.T) {
	_, want := noted(t)
	if got, err := sourceDigest(); got != want {
		t.Errorf("the source is %s (%v), not %s: run `go generate ./isolation/...`", got, err, want)
	}
}
