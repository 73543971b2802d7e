//go:build e2e

package starter_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/shareddata"
)

func must[T any](value T, err error) func(testing.TB) T { return errtest.Value(value, err) }

// decode keeps numbers as they were written, so that a lost digit shows.
func decode(t *testing.T, encoded []byte) (value map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func run(t *testing.T, b *broker.Broker, id string, input []byte, mounts ...authority.Mount) (*broker.Result, error) {
	call := rig.Call(id)
	call.Input, call.Grants.Mounts = input, mounts
	return b.Run(t.Context(), call)
}

func expect(t *testing.T, result *broker.Result, want []byte) {
	t.Helper()
	if !reflect.DeepEqual(decode(t, result.Output), decode(t, want)) {
		t.Errorf("got  %s\nwant %s", result.Output, want)
	}
}

func TestAbilitiesRun(t *testing.T) {
	b := must(broker.Open(broker.Config{Home: rig.TempDir(t)}))(t)
	t.Cleanup(func() { _ = b.Close() })

	for _, c := range contracts(t) {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			for _, example := range c.Examples {
				result := must(run(t, b, c.ID, example.Input))(t)
				// A workbook holds the time that it was made, so it is read back below instead.
				if c.ID != "json/to-xlsx" {
					expect(t, result, example.Output)
				}
			}
		})
	}

	var cases []struct {
		ID, Error     string
		Input, Output map[string]any
	}
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/cases.yaml"))(t), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			result, err := run(t, b, c.ID, must(json.Marshal(c.Input))(t))
			if c.Error == "" {
				expect(t, must(result, err)(t), must(json.Marshal(c.Output))(t))
			} else if err == nil || !strings.Contains(err.Error(), c.Error) {
				t.Errorf("got %s and %v, want the error %q", result.Output, err, c.Error)
			}
		})
	}

	t.Run("a workbook is saved in a mount and read back", func(t *testing.T) {
		t.Parallel()
		const rows = `[{"a":"=1+1","b":"007","c":0.30000000000000004,"d":null}]`
		mount := authority.Mount{Host: t.TempDir(), Guest: "/tmp/out", Writable: true}
		save := fmt.Appendf(nil, `{"data":%s,"save_as":"/tmp/out/a.xlsx"}`, rows)
		expect(t, must(run(t, b, "json/to-xlsx", save, mount))(t), []byte(`{"file":"/tmp/out/a.xlsx","row_count":1}`))
		must(os.Stat(filepath.Join(mount.Host, "a.xlsx")))(t)
		if _, err := run(t, b, "json/to-xlsx", save, mount); err == nil || !strings.Contains(err.Error(), "File exists") {
			t.Errorf("saving over a file gave %v", err)
		}
		read := must(run(t, b, "xlsx/to-json", []byte(`{"file":"/tmp/out/a.xlsx"}`), mount))(t)
		expect(t, read, fmt.Appendf(nil, `{"data":%s,"columns":["a","b","c","d"],"sheet":"Sheet1"}`, rows))
	})
}

func TestContractsAreCapabilityManifests(t *testing.T) {
	var schema jsonschema.Schema
	saved := must(os.ReadFile(shareddata.Path(t, "schemas/capability-manifest.schema.json")))(t)
	if err := json.Unmarshal(saved, &schema); err != nil {
		t.Fatal(err)
	}
	resolved := must(schema.Resolve(nil))(t)
	for _, c := range contracts(t) {
		if err := resolved.Validate(decode(t, must(json.Marshal(c))(t))); err != nil {
			t.Errorf("%s: %v", c.ID, err)
		}
	}
}
