//go:build e2e

package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"
)

func TestTheInitsAreReproducible(t *testing.T) {
	toolchain, _ := noted(t)
	for _, arch := range architectures {
		packed, err := os.ReadFile(built + arch + ".gz")
		unpacking, unpackErr := gzip.NewReader(bytes.NewReader(packed))
		if err := errors.Join(err, unpackErr); err != nil {
			t.Fatal(err)
		}
		embedded, err := io.ReadAll(unpacking)
		fresh, compileErr := compile(arch, toolchain)
		if err := errors.Join(err, compileErr); err != nil || !bytes.Equal(fresh, embedded) {
			t.Errorf("%s gives another %s init (%v): run `go generate ./isolation/...`", toolchain, arch, err)
		}
	}
}
