package receipts

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
)

func must[T any](value T, err error) T { return errtest.Must(value, err) }

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a fault %s that says %q", err, code, text)
	}
}

// newLog makes a log of n records, each of which holds the given text.
func newLog(seed byte, n int, text string) *history { return newHistory(seed).add(n, text) }

func (h *history) verify(records [][]byte) error {
	return check(bundleOf(h.head(), records), trusting(h.keys[0]))
}

func TestTreeAgreesWithTlog(t *testing.T) {
	var (
		tree   Tree
		stored []tlog.Hash
	)
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for n := range int64(300) {
		if want := must(tlog.TreeHash(n, reader)); tree.Root() != want {
			t.Fatalf("the root of %d is %v, want %v", n, tree.Root(), want)
		}
		record := fmt.Append(nil, n)
		var want []byte
		for _, hash := range must(tlog.StoredHashes(n, record, reader)) {
			stored, want = append(stored, hash), append(want, hash[:]...)
		}
		if got := tree.Append(record); !bytes.Equal(got, want) {
			t.Fatalf("the hashes of %d are %x, want %x", n, got, want)
		}
	}
}

func TestTheFirstBadRecordIsNamed(t *testing.T) {
	const n = 40
	// Large records, so that the log spans windows.
	l, random := newLog(1, n, strings.Repeat("x", windowBytes/16)), rand.New(rand.NewPCG(2, 1))
	if err := l.verify(l.records); err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(records [][]byte, i, j int) [][]byte{
		"remove":   func(r [][]byte, i, _ int) [][]byte { return slices.Delete(r, i, i+1) },
		"truncate": func(r [][]byte, i, _ int) [][]byte { return r[:i] },
		"insert":   func(r [][]byte, i, j int) [][]byte { return slices.Insert(r, i, r[j]) },
		"swap":     func(r [][]byte, i, j int) [][]byte { r[i], r[j] = r[j], r[i]; return r },
		"edit and mend the chain": func(r [][]byte, i, _ int) [][]byte {
			r[i] = bytes.Replace(r[i], []byte("xx"), []byte("xy"), 1)
			for i++; i < n; i++ {
				stale, mended := must(ParseRecord(r[i])).Prev, tlog.RecordHash(r[i-1])
				r[i] = bytes.Replace(r[i], fmt.Appendf(nil, "%x", stale[:]), fmt.Appendf(nil, "%x", mended[:]), 1)
			}
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, i := range []int{0, 15, 16, random.IntN(n - 1), n - 2} {
				records := damage(slices.Clone(l.records), i, i+1+random.IntN(n-1-i))
				wantFault(t, l.verify(records), fault.Integrity, fmt.Sprintf("record %d ", i))
			}
		})
	}
}

func TestRecordsFromElsewhere(t *testing.T) {
	l, fork := newLog(1, 4, "x"), newLog(1, 4, "y")
	wantFault(t, l.verify(fork.records), fault.Integrity, "two different histories")
	wantFault(t, l.verify(append(l.records[:2:2], fork.records[2:]...)), fault.Integrity, "record 2 ")
	wantFault(t, l.verify(newLog(1, 5, "x").records), fault.Integrity, "covers only 4")
	wantFault(t, l.verify(newLog(2, 4, "x").records), fault.Integrity, "another key")
}

func TestBadCheckpointsAndKeys(t *testing.T) {
	l := newLog(1, 4, "x")
	genuine := must(l.tree.Checkpoint(l.signer))
	signed := func(text string) []byte { return must(note.Sign(&note.Note{Text: text}, l.signer)) }
	for _, checkpoint := range [][]byte{
		nil,
		bytes.Replace(genuine, []byte("\n4\n"), []byte("\n3\n"), 1),
		must(l.tree.Checkpoint(newLog(2, 0, "").signer)),
		signed("another-log\n4\n" + l.tree.Root().String() + "\n"),
		signed("test-log\n-4\n" + l.tree.Root().String() + "\n"),
	} {
		_, err := NewVerifier(Head{string(checkpoint), l.keys}, trusting(l.keys[0]))
		wantFault(t, err, fault.Integrity, "checkpoint")
	}
}

func FuzzParseRecord(f *testing.F) {
	l := newLog(1, 1, `","payload":,"prev":"`)
	genuine, key := l.records[0], must(note.NewVerifier(l.keys[0]))
	f.Add(genuine)
	f.Add(genuine[len(genuine)-trailerLen:])
	f.Fuzz(func(t *testing.T, stored []byte) {
		r, err := ParseRecord(stored)
		if accepted := err == nil && r.SignedBy(key); accepted != bytes.Equal(stored, genuine) {
			t.Errorf("accepted is %v for %q", accepted, stored)
		}
	})
}

// BenchmarkVerifier sets verification beside SHA-256 of the same bytes.
func BenchmarkVerifier(b *testing.B) {
	l := newLog(1, 20_000, strings.Repeat("x", 2000))
	whole := l.bundle()
	for name, work := range map[string]func(){
		"verify": func() { must(0, check(whole, trusting(l.keys[0]))) },
		"sha256": func() { sha256.Sum256(whole) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(whole)))
			for b.Loop() {
				work()
			}
		})
	}
}
