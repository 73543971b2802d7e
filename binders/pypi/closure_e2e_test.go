//go:build e2e

package pypi

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/binders/pypi/internal/resolve"
	"github.com/capbroker/capbroker/internal/rig"
)

// TestClosuresEqualUV needs uv, python3 and the index that pip is set up with.
// It stops at the closure, so large wheels are not downloaded. Where
// no closure of wheels exists, both must say so.
func TestClosuresEqualUV(t *testing.T) {
	popular, err := os.ReadFile("testdata/popular.txt")
	if err != nil {
		t.Fatal(err)
	}
	b := New(Options{})
	host := rig.New(t, b).Host
	runtime, err := cpython.Select(t.Context(), host, binder.Request{}, "")
	if err != nil {
		t.Fatal(err)
	}
	environment := uvEnvironment(t, b)
	for requirement := range strings.FieldsSeq(string(popular)) {
		t.Run(requirement, func(t *testing.T) {
			t.Parallel()
			j, err := b.newJob(t.Context(), binder.Request{Locator: "pypi:" + requirement, Describe: true}, host)
			if err != nil {
				t.Fatal(err)
			}
			defer j.stopExcept(nil)
			j.runtime = runtime
			chosen, err := j.closure(t.Context())
			if err != nil && !errors.Is(err, resolve.ErrUnsatisfiable) {
				t.Fatal(err)
			}
			var got []string
			for _, choice := range chosen {
				got = append(got, choice.File.Name+"=="+choice.File.Version)
			}

			var complaint strings.Builder
			uv := exec.CommandContext(t.Context(), "uv", "pip", "compile", "-", "--only-binary", ":all:",
				"--python", "python3", "--no-config", "--no-header", "--no-annotate")
			uv.Stdin, uv.Stderr, uv.Env = strings.NewReader(requirement), &complaint, environment
			out, failed := uv.Output()
			if failed != nil && !strings.Contains(complaint.String(), "No solution found") {
				t.Fatalf("uv: %v\n%s", failed, &complaint)
			}
			if diff := cmp.Diff(slices.Sorted(strings.FieldsSeq(string(out))), slices.Sorted(slices.Values(got))); diff != "" {
				t.Errorf("-uv +cap:\n%s\ncap: %v\nuv: %s", diff, err, &complaint)
			}
			t.Logf("%d wheels", len(got))
		})
	}
}

// uvEnvironment gives uv the binder's indexes, since it does not read pip's settings.
func uvEnvironment(t *testing.T, b *Binder) []string {
	settings, err := b.settings()
	if err != nil {
		t.Fatal(err)
	}
	client, err := b.connect(settings)
	if err != nil {
		t.Fatal(err)
	}
	var indexes []string
	for _, index := range client.Indexes {
		indexes = append(indexes, index.String())
	}
	last := len(indexes) - 1
	return append(os.Environ(),
		"UV_CACHE_DIR="+t.TempDir(), "UV_INDEX="+strings.Join(indexes[:last], " "), "UV_DEFAULT_INDEX="+indexes[last])
}
