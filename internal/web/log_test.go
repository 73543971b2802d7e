package web

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/broker"
)

func TestALogThatCannotBeExportedSaysWhy(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	ines, count := s.as("ines", "auditor"), filepath.Join(s.home, "log", "ledger.count")
	ines.get(200, "log/bundle").has(`{"bundle":1`)
	s.ok(os.WriteFile(count, []byte("1000\n"), 0o600))
	if shown := ines.get(502, "log/bundle").has("rolled back"); shown.header.Get("Content-Disposition") != "" {
		t.Error("the failure would be saved as the bundle")
	}
}
