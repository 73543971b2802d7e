package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestABundleIsTheLogAsItWasWhenAskedFor(t *testing.T) {
	const total = 600 // more than a page
	l := open(t, closedLog(t, total))
	first := rotate(t, l).Retired
	var bundle bytes.Buffer
	exported, err := l.Export(t.Context(), writerFunc(func(p []byte) (int, error) {
		rotate(t, l)
		return bundle.Write(p)
	}))
	must(t, err)
	report, err := receipts.Verify(&bundle, trusting(t, first))
	if err != nil || report.Records != total+1 || report.Checkpoint != exported.Checkpoint {
		t.Errorf("%+v, %v", report, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = l.Export(ctx, io.Discard)
	wantFault(t, err, fault.Cancelled, "")
	if _, err := l.Export(t.Context(), writerFunc(func([]byte) (int, error) { return 0, os.ErrClosed })); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a failed write gave %v", err)
	}
}

func TestEveryReceiptIsAttestedUnderEveryKey(t *testing.T) {
	l := open(t, t.TempDir())
	const total = 12 // past rotation 10, whose id starts as that of rotation 1 does
	for i := range total {
		must(t, l.Append(completed(fmt.Sprint("r", i))))
		rotate(t, l)
	}
	keys, err := l.PublicKeys()
	if err != nil || len(keys) != total+1 || keys[0].Retirement != nil {
		t.Fatalf("%+v, %v", keys, err)
	}
	for i, key := range keys[1:] {
		id := fmt.Sprint("r", i)
		attestation, err := l.Attest(id)
		must(t, err)
		report, err := receipts.Verify(bytes.NewReader(attestation), trusting(t, key.Key))
		if err != nil || report.Receipt.ID != id || key.Retirement.Next != keys[i].Key {
			t.Errorf("%s: %+v, %v", id, report, err)
		}
	}
}

func TestNothingIsProvedFromADamagedLog(t *testing.T) {
	source, genuine := tamperedLog(t)
	oldest := genuine[tamperedRecords-1].Receipt.ID

	dir := copyLog(t, source)
	edit(t, dir, "UPDATE records SET record = replace(record, 'zoë', 'eve') WHERE position = 4; UPDATE records SET hashes = zeroblob(64) WHERE position = 1")
	l := open(t, dir)
	_, err := l.Export(t.Context(), io.Discard)
	wantFault(t, err, fault.Integrity, "record 4 ")
	_, err = l.Attest(oldest)
	wantFault(t, err, fault.Integrity, "altered")

	l = open(t, copyLog(t, source))
	l.writeProgress(progress{size: tamperedRecords + 1})
	_, err = l.Checkpoint()
	wantFault(t, err, fault.Integrity, "rolled back")
}
