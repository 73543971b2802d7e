package httpapi

import (
	"strings"
	"testing"

	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/receipts"
)

func TestWhatIsPublishedVerifiesTheLog(t *testing.T) {
	s := serve(t, Config{})
	published := func(path string) *strings.Reader {
		_, text, _ := strings.Cut(s.raw(200, &client.Client{HTTP: s.bot.HTTP}, "GET "+path, ""), "\r\n\r\n")
		return strings.NewReader(text)
	}
	var trust receipts.Trust
	var err error
	trust.Checkpoints, err = receipts.ReadCheckpoints(published(checkpointPath))
	s.ok(err)
	rotation, err := s.broker.RotateKey()
	s.ok(err)
	trust.Keys, err = receipts.ReadKeys(published(keysPath))
	s.ok(err)
	report, err := s.broker.VerifyReceipts(t.Context(), trust)
	if s.ok(err); len(trust.Keys) != 1 || report.TrustedKey != rotation.Next || *report.Witnessed != report.Records-1 {
		t.Errorf("with %v it gave %+v", trust.Keys, report)
	}
}
