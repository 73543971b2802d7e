package tokens

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func keeper(t testing.TB, dir, localUser string) *Keeper {
	t.Helper()
	log, err := ledger.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return &Keeper{Log: log, LocalUser: localUser}
}

func create(t testing.TB, k *Keeper, name string, lasts time.Duration) *Created {
	t.Helper()
	created, err := k.Create(name, "agent", lasts)
	if err != nil {
		t.Fatal(err)
	}
	return created
}

func refused(t *testing.T, k *Keeper, secret, why string) {
	t.Helper()
	if _, err := k.Check(secret); !fault.Is(err, fault.Unauthorized) || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want a refusal that says %q", err, why)
	}
}

func TestLifeOfAToken(t *testing.T) {
	dir := t.TempDir()
	server, operator := keeper(t, dir, "ann"), keeper(t, dir, "ann")
	bot, other := create(t, operator, "bot", time.Hour), create(t, operator, "other", time.Hour)
	if token, err := server.Check(bot.Secret); err != nil || token.Name != "bot" || token.Role != "agent" {
		t.Fatalf("got %+v, %v", token, err)
	}
	for _, wrong := range []string{"", "cap_", bot.Secret + "x", bot.Digest.String(), prefix + bot.ID + other.Secret[len(prefix)+idLength:]} {
		refused(t, server, wrong, "unknown")
	}
	refused(t, server, create(t, operator, "brief", time.Nanosecond).Secret, "expired")
	refused(t, keeper(t, dir, "Bot"), bot.Secret, "local user")

	if revoked, err := operator.Log.RevokeTokens("bot", "ann"); err != nil || len(revoked) != 1 {
		t.Fatalf("got %v, %v", revoked, err)
	}
	refused(t, server, bot.Secret, "revoked")
	if _, err := server.Check(other.Secret); err != nil {
		t.Error(err)
	}
	if _, err := server.Log.Verify(); err != nil {
		t.Error(err)
	}
	records, err := server.Log.From(0)
	if err != nil || len(records) != 4 {
		t.Fatalf("got %d records, %v", len(records), err)
	}
	if bytes.Contains(records[0].Payload, []byte(bot.Secret[len(prefix)+idLength:])) {
		t.Error("the log holds the secret")
	}
}

func TestBadRequests(t *testing.T) {
	k := keeper(t, t.TempDir(), "ann")
	create(t, k, "bot", time.Hour)
	for _, c := range []struct {
		name, role string
		lasts      time.Duration
		want       fault.Code
	}{
		{"", "agent", time.Hour, fault.Usage}, {"ann", "agent", time.Hour, fault.Usage}, {"uid:0", "agent", time.Hour, fault.Usage},
		{"a b", "agent", time.Hour, fault.Usage}, {"x", "admin", time.Hour, fault.Usage}, {"x", "agent", 0, fault.Usage},
		{"x", "agent", 2 * longestLife, fault.Usage}, {"bot", "approver", time.Hour, fault.Conflict},
	} {
		if _, err := k.Create(c.name, c.role, c.lasts); !fault.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	k := keeper(f, f.TempDir(), "ann")
	f.Add(prefix + create(f, k, "bot", time.Hour).ID + "_guess")
	f.Add("cap_revocation-01234_x")
	f.Fuzz(func(t *testing.T, secret string) { refused(t, k, secret, "unknown") })
}

func BenchmarkCheck(b *testing.B) {
	k := keeper(b, b.TempDir(), "ann")
	secret := create(b, k, "bot", time.Hour).Secret
	for b.Loop() {
		if _, err := k.Check(secret); err != nil {
			b.Fatal(err)
		}
	}
}
