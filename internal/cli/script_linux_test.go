package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capbroker/capbroker/internal/cli"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"cap": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// promptExit stops the race detector from sleeping a second as each process ends.
const promptExit = "atexit_sleep_ms=0"

// guestImage holds the test guest, and by default prints its version.
func guestImage(t *testing.T, version string) imagetest.Blob {
	program := imagetest.File("bin/guest", string(guesttest.Binary(t)))
	program.Mode = 0o755
	return imagetest.Image(ocispec.ImageConfig{Cmd: []string{"guest", "read", "/version"}},
		imagetest.PlainLayer(program), imagetest.PlainLayer(imagetest.File("version", version+"\n")))
}

const greeter = `
def greet(name: str, loudly: bool = False) -> str:
    """Say hello to someone."""
    print("thinking")
    return f"hello {name}"

def pair(a, b):
    return {"sum": a + b}

def fail(message):
    raise ValueError(message)

def leak():
    import os
    token = os.environ["T"]
    for letter in token:
        os.write(2, letter.encode())
    open("/out/" + token, "w").close()
    raise KeyError(token)
`

func TestScripts(t *testing.T) {
	index := wheeltest.Serve(t, wheeltest.Wheel{
		Name: "greeter", Files: map[string]string{"greeter.py": greeter}, Headers: []string{"Summary: plain \x1b[31mred"},
	})
	module := wasmtest.File(t, "guest.wasm", wasmtest.GoGuest(t))
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			registry := imagetest.NewRegistry(t)
			host, _, _ := strings.Cut(registry.Push(t, "library/guest:1", guestImage(t, "one")), "/")
			env.Values["registry"] = registry
			env.Setenv("CAP_HOME", filepath.Join(env.WorkDir, ".cap-home"))
			env.Setenv("CAP_REGISTRY_MIRROR", host)
			env.Setenv("CAP_INDEX_URL", index.URL)
			env.Setenv("MODULE", module)
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "absent.sock"))
			env.Setenv("GORACE", promptExit)
			env.Setenv("HOSTILE", "a\u202eb")
			// A version manager finds its interpreter through these.
			env.Setenv("HOME", os.Getenv("HOME"))
			env.Setenv("PYENV_VERSION", os.Getenv("PYENV_VERSION"))
			env.Setenv("DOCKER_CONFIG", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"json":  jsonField,
			"move-tag": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Value("registry").(*imagetest.Registry).Push(t, "library/guest:1", guestImage(t, args[0]))
			},
			"never-asked": func(ts *testscript.TestScript, _ bool, args []string) {
				if asked := fmt.Sprint(ts.Value("registry").(*imagetest.Registry).Requests()); strings.Contains(asked, args[0]) {
					ts.Fatalf("the registry was asked for %s", asked)
				}
			},
			"stop-registry": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Value("registry").(*imagetest.Registry).Stop()
			},
			"windows": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("\ufeff"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")), 0o644))
			},
		},
	})
}

// exits runs a command and checks its status: exits STATUS COMMAND...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("the status is %d", status)
	}
}

// jsonField checks that stdout is one document with this value, or saves the value
// in a variable: json PATH VALUE, or json PATH >NAME.
func jsonField(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		if list, isList := value.([]any); !isList {
			value = value.(map[string]any)[key]
		} else if i, err := strconv.Atoi(key); err == nil {
			value = list[i]
		} else {
			value = len(list)
		}
	}
	got := strings.TrimSpace(fmt.Sprint(value))
	if name, save := strings.CutPrefix(args[1], ">"); save {
		ts.Setenv(name, got)
	} else if got != args[1] {
		ts.Fatalf("%s is %q", args[0], got)
	}
}
