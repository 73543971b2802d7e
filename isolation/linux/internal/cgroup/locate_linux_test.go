package cgroup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	mount := t.TempDir()
	for name, content := range files {
		path := filepath.Join(mount, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return mount
}

func TestLocate(t *testing.T) {
	v1 := tree(t, map[string]string{"memory/job/tasks": "", "cpu/tasks": ""})
	v2 := tree(t, map[string]string{
		"cgroup.controllers": "", "user/cgroup.procs": "", "user/cgroup.subtree_control": "memory pids\n", "user/term/cgroup.procs": "",
		"bare/cgroup.procs": "",
	})
	for _, c := range []struct {
		mount, membership string
		want              map[Controller]string
	}{
		{v1, "4:memory:/job\n3:pids:/\n2:cpu,cpuacct:/\n0::/\n", map[Controller]string{Memory: v1 + "/memory/job", CPU: v1 + "/cpu"}},
		{v2, "0::/user/term\n", map[Controller]string{Memory: v2 + "/user", Pids: v2 + "/user"}},
		{v2, "0::/bare\n", nil},
		{v2, "0::/../outside\n", nil},
		{v2, "", nil},
	} {
		if got := locate(c.mount, c.membership).dirs; !maps.Equal(got, c.want) {
			t.Errorf("%q: got %v, want %v", c.membership, got, c.want)
		}
	}
}

func TestSweepRemovesOnlyTheGroupsOfDeadBrokers(t *testing.T) {
	const beyondAnyPID = 1 << 30
	parent := t.TempDir()
	survives := map[string]bool{fmt.Sprintf(namePattern, os.Getpid(), 1): true, fmt.Sprintf(namePattern, beyondAnyPID, 1): false, "other": true}
	for name := range survives {
		if err := os.Mkdir(filepath.Join(parent, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	Parents{dirs: map[Controller]string{Memory: parent}}.Sweep()
	for name, want := range survives {
		if _, err := os.Stat(filepath.Join(parent, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
