package cpython_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/workload"
)

type countingHost struct {
	binder.Host
	helpers atomic.Int32
}

func (h *countingHost) RunHelper(ctx context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) error {
	h.helpers.Add(1)
	return h.Host.RunHelper(ctx, helper, stdin, stdout)
}

func wheelLayer(t *testing.T, host binder.Host, runtime *cpython.Runtime, files map[string]string) workload.Layer {
	t.Helper()
	// The temporary folder's name makes the wheel new to a shared home.
	wheel := wheeltest.Wheel{Name: "Some.Thing", Version: "1+cpu", Files: files, Headers: []string{"Summary: " + t.TempDir()}}
	d, err := host.Put(bytes.NewReader(wheel.Bytes()), "")
	check(t, err)
	return runtime.WheelLayer(d)
}

func TestCompile(t *testing.T) {
	r := sampleRig(t)
	runtime, host := hostRuntime(t, r), &countingHost{Host: r.Host}
	code := wheelLayer(t, host, runtime, map[string]string{
		"thing/__init__.py":      "raise SystemExit('this must not run')\n",
		"thing/latin.py":         "# coding: latin-1\r\nname = '\xe9\\d'\r\n",
		"thing/café.py":          "\xef\xbb\xbfx = 1\n",
		".data/purelib/moved.py": "x = 1\n",
		"thing/python2.py":       "print 'x'\n",
		"thing/nul.py":           "\x00",
		"thing/deep.py":          "x = " + strings.Repeat("(", 5000),
		"thing/tests/test_x.py":  "x = 1\n",
	})
	data := wheelLayer(t, host, runtime, map[string]string{"thing/data.txt": "x"})

	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, _, err := runtime.Compile(t.Context(), host, code); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	layers, materials, err := hostRuntime(t, r).Compile(t.Context(), host, data, code)
	check(t, err)
	if host.helpers.Load() != 1 || len(layers) != 1 || materials[0].PURL != "pkg:generic/cap-bytecode/some-thing@1%2Bcpu" {
		t.Fatalf("%d sandboxes made %v", host.helpers.Load(), materials)
	}

	file, err := host.Open(layers[0].Digest)
	check(t, err)
	defer file.Close()
	var modules []string
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		module, _, _ := strings.Cut(strings.TrimPrefix("/"+header.Name, runtime.SitePackages()+"/"), ".cpython-")
		modules = append(modules, module)
	}
	want := []string{"__pycache__/moved", "thing/__pycache__/__init__", "thing/__pycache__/café", "thing/__pycache__/latin"}
	if !slices.Equal(modules, want) {
		t.Errorf("compiled %q, want %q", modules, want)
	}
}

func TestAHelperRunsNothingOfAWheel(t *testing.T) {
	r := sampleRig(t)
	runtime := hostRuntime(t, r)
	const announce = "import sys; print('wheel')\n"
	wheel := wheelLayer(t, r.Host, runtime, map[string]string{"a.pth": announce, "sitecustomize.py": announce, "json.py": announce})
	script := fmt.Sprintf("import json, os; print(json.dumps(os.path.exists(%q)))", runtime.SitePackages()+"/json.py")
	helper, err := runtime.Helper(r.Host, []byte(script), wheel)
	check(t, err)
	var printed strings.Builder
	check(t, r.Host.RunHelper(t.Context(), helper, nil, &printed))
	if printed.String() != "true\n" {
		t.Errorf("the helper printed %q", &printed)
	}
}
