package cli_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKilledWorkflowIsSeenToBeInterrupted(t *testing.T) {
	s := newShell(t)
	file := filepath.Join(t.TempDir(), "w.md")
	step := "- {provider: oci, args: ['" + s.image + "', guest, "
	s.must(os.WriteFile(file, []byte("```runtime\nversion: v1\nworkflow:\n"+step+"exit, 0]}\n"+step+"linger]}\n"+step+"exit, 0]}\n```"), 0o644))
	command := s.cap("capability", "execute", file, "--approve")
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	expect := func(state string) {
		runs, err := s.cap("capability", "runs", "-o", "ndjson", "--fields", "state,end").Output()
		if s.must(err); strings.TrimSpace(string(runs)) != `{"end":null,"state":"`+state+`"}` {
			t.Errorf("%s", runs)
		}
	}
	expect("running")
	s.must(command.Process.Kill())
	_ = command.Wait()
	expect("interrupted")
	s.expectReceipts("failed interrupted, completed")
}
