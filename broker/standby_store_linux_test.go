package broker_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/internal/errtest"
)

func TestAStandbyGoesWithContentThatIsFoundDamaged(t *testing.T) {
	s := newStandbyTest(t, 4)
	s.leaveOneWaiting()
	errtest.Check(t, filepath.WalkDir(s.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "visitor.py" {
			errtest.Check(t, os.Chmod(path, 0o644), os.WriteFile(path, []byte("damaged"), 0))
		}
		return err
	}))
	if found := errtest.Value(s.VerifyStore(t.Context()))(t); len(found.Damaged) == 0 {
		t.Fatal("no damage was found")
	}
	// This makes a sound root at the path of the damaged one.
	other := visit("", "other")
	other.Approve = true
	other.Grants.Env = map[string]string{"A": "b"}
	s.expect(other, "", "other")
	s.expect(visit("bot", "two"), "", "two")
	s.expect(visit("bot", "three"), "preloaded", "three")
}

func TestContentThatIsCollectedWithItsStandbyIsBoundAgain(t *testing.T) {
	s := newStandbyTest(t, 1)
	approval := s.leaveOneWaiting()
	call := visit("", "two")
	call.Approve = true
	call.Planned = func() {
		errtest.Value(s.Revoke(approval, ""))(t)
		s.awaitImported(0)
		for errtest.Value(s.CollectStore(t.Context(), 0))(t).KeptBytes > 0 {
			continue // until the standby has let go of its root
		}
	}
	s.expect(call, "", "two")
}
