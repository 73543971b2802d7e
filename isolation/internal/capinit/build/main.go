package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const initPackage = "github.com/capbroker/capbroker/isolation/internal/capinit"

var architectures = []string{"amd64", "arm64"}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: build FOLDER")
	}
	if err := build(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func build(folder string) error {
	for _, arch := range architectures {
		program, err := compile(arch, runtime.Version())
		if err != nil {
			return err
		}
		var packed bytes.Buffer
		packing, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
		_, err = packing.Write(program)
		if err := errors.Join(err, packing.Close(), os.WriteFile(filepath.Join(folder, arch+".gz"), packed.Bytes(), 0o644)); err != nil {
			return err
		}
	}
	source, err := sourceDigest()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "source.txt"), fmt.Appendln(nil, runtime.Version(), source), 0o644)
}

func goCommand(arch, toolchain string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOTOOLCHAIN="+toolchain,
		"CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-buildvcs=false", "GOEXPERIMENT=", "GOFIPS140=off")
	cmd.Stderr = os.Stderr
	return cmd
}

func compile(arch, toolchain string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "capinit-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	program := filepath.Join(scratch, "init")
	if err := goCommand(arch, toolchain, "build", "-trimpath", "-ldflags=-s -w -buildid=", "-o", program, initPackage).Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}

// sourceDigest covers this module's files that go into the init, and the versions
// of the other modules.
func sourceDigest() (string, error) {
	const inputs = `{{with .Module}}{{if .Main}}{{range $.GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{else}}{{.Path}}@{{.Version}}{{end}}{{end}}`
	sum := sha256.New()
	for _, arch := range architectures {
		listed, err := goCommand(arch, "auto", "list", "-deps", "-f", inputs, initPackage).Output()
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(listed)) {
			input := []byte(strings.TrimSpace(line))
			if filepath.IsAbs(line) {
				if input, err = os.ReadFile(string(input)); err != nil {
					return "", err
				}
			}
			sum.Write(input)
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}
