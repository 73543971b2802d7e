package cli_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestOnePromptForAChain(t *testing.T) {
	s := newShell(t)
	dir := filepath.Join(s.home, ".cap", "capabilities", "relay")
	s.must(os.MkdirAll(dir, 0o700))
	s.must(os.WriteFile(filepath.Join(dir, "capability.yaml"), fmt.Appendf(nil, `name: text/relay
version: 1.0.0
description: Relay text.
inputs: [{name: text, type: string, required: true}]
effects: [custom:external.opaque-effects]
run: {locator: %q, args: [guest, cat], stdio: text}`, s.image), 0o600))

	for _, turn := range [][2]string{{"n\n", "declined"}, {"y\n", "a-b"}} {
		command := s.cap("compose-intent", "slugify text then relay text then relay text", "--input", `{"text":"A B"}`)
		terminal, err := pty.Start(command)
		s.must(err)
		screen := bufio.NewReader(terminal)
		if question := s.readUntil(screen, "[y/N] "); !strings.Contains(question, "step 1, text/slugify") || strings.Count(question, "needed:") != 2 {
			t.Errorf("the prompt does not show the whole chain:\n%s", question)
		}
		_, err = terminal.WriteString(turn[0])
		s.must(err)
		s.readUntil(screen, turn[1])
		_ = command.Wait()
		s.must(terminal.Close())
	}
	s.expectReceipts("completed, completed, completed, rejected approval_required, rejected approval_required")
}
