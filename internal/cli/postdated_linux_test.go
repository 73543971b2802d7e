package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/receipts"
)

func TestAPostdatedTokenIsListedUntilItIsRevoked(t *testing.T) {
	home, later := t.TempDir(), time.Now().AddDate(1, 0, 0)
	b, err := broker.Open(broker.Config{Home: home})
	errtest.Check(t, err)
	keeper, err := b.Tokens()
	errtest.Check(t, err)
	errtest.Check(t, keeper.Log.AddToken(receipts.Token{ID: "t", Name: "bot", CreatedAt: later, ExpiresAt: later.Add(time.Hour)}))
	errtest.Check(t, b.Close())
	for _, step := range [][2]string{{"tokens list", "postdated"}, {"tokens revoke bot", "revoked"}, {"tokens list -o json", "[]"}} {
		command := exec.CommandContext(t.Context(), "cap", strings.Fields(step[0])...)
		command.Env = append(os.Environ(), "CAP_HOME="+home, "GORACE="+promptExit)
		if printed, err := command.CombinedOutput(); err != nil || !strings.Contains(string(printed), step[1]) {
			t.Errorf("cap %s gave %v: %s", step[0], err, printed)
		}
	}
}
