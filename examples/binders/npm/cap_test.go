//go:build e2e

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

// programs is the folder that holds cap and the binder.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "npm-binder"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	for name, folder := range map[string]string{"cap": "../../../cmd/cap", "binder": "."} {
		build := exec.Command("go", "build", "-o", filepath.Join(programs, name))
		build.Dir, build.Env = folder, append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v: %s", err, output))
		}
	}
	m.Run()
}

// user has a home of their own, which is also their working folder.
type user struct {
	home string
	env  []string
}

func newHome(t *testing.T) user {
	home := t.TempDir()
	// Unpacked roots hold read-only folders.
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", home).Run() })
	return user{home, append(os.Environ(), "CAP_HOME="+filepath.Join(home, "cap"), "CAP_TUF_URL=http://127.0.0.1:1", "TOKEN=hunter2")}
}

// newUser has registered the binder.
func newUser(t *testing.T, grants ...string) user {
	u := newHome(t)
	u.must(t, append([]string{"cap", "binders", "add", filepath.Join(programs, "binder"), "--runtime", "node"}, grants...)...)
	return u
}

func (u user) try(argv ...string) (stdout, stderr string, err error) {
	if argv[0] == "cap" {
		argv = append([]string{filepath.Join(programs, "cap")}, argv[1:]...)
	}
	var out, problems bytes.Buffer
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = u.home, u.env, &out, &problems
	err = command.Run()
	return out.String(), problems.String(), err
}

func (u user) must(t *testing.T, argv ...string) string {
	t.Helper()
	stdout, stderr, err := u.try(argv...)
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", argv, err, stdout, stderr)
	}
	return strings.TrimSpace(stdout)
}

// outcome is the document of a run.
type outcome struct {
	Output  any
	Stdout  string
	Error   fault.Error
	Receipt struct {
		Provenance []struct{ PURL, Status string }
	}
	text string
}

func (u user) run(t *testing.T, args ...string) (o outcome) {
	t.Helper()
	stdout, stderr, _ := u.try(append([]string{"cap", "run", "--approve", "--output", "json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &o); err != nil {
		t.Fatalf("%s: %v\n%s", args, err, stderr)
	}
	o.text = stdout + stderr
	return o
}
