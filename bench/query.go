package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

const (
	smallLog, largeLog = 1000, 1_000_000
	unindexedLog       = 50_000
	// rareRuns is how many of a log's receipts, evenly spread, have rarePackage.
	rareRuns    = 20
	rarePackage = "left-pad"
)

func queryCases() []benchCase {
	const peer = "the same at 1,000"
	list := func(name, what string, filter ...string) benchCase {
		return benchCase{name: name, what: what + ", at 1,000,000 receipts", peer: peer, target: 1.5, turns: 200,
			sides: func(s *stage) (side, side) { return s.capList(largeLog, filter), s.capList(smallLog, filter) },
			want:  fmt.Sprint(rareRuns)}
	}
	return []benchCase{
		list("log-query-rare", "`cap receipts list --package` of 20 runs spread over the log", "--package", rarePackage),
		list("log-query-common", "`cap receipts list --state --since`, first 20", "--state", "rejected", "--since", "7d"),
		{
			name: "log-index", what: "The first query of 50,000 receipts, which makes their index", peer: "`sha256sum` of their database", turns: 5,
			want: fmt.Sprint(rareRuns), sides: func(s *stage) (side, side) {
				book := filepath.Join(s.homeWithReceipts(unindexedLog), "log")
				first := s.capList(unindexedLog, []string{"--package", rarePackage, "--limit", "0"})
				first.before = func() error { return os.RemoveAll(filepath.Join(book, "index")) }
				return first, s.command("sha256sum", filepath.Join(book, "ledger.db")).containing("ledger.db")
			},
		},
		{
			name: "log-run", what: "Warm `cap run` of busybox `echo`, at 1,000,000 receipts", peer: peer, target: 1.5, turns: 200, want: greeting,
			sides: func(s *stage) (side, side) { return s.echoBeside(largeLog), s.echoBeside(smallLog) },
		},
	}
}

// capList prints how many receipts it listed.
func (s *stage) capList(count int, filter []string) side {
	list := s.capIn(s.homeWithReceipts(count), append([]string{"receipts", "list", "--output", "json", "--fields", "id"}, filter...)...)
	return side{run: func() (string, error) {
		var listed []json.RawMessage
		stdout, err := list.run()
		err = cmp.Or(err, json.Unmarshal([]byte(stdout), &listed))
		return fmt.Sprint(len(listed)), err
	}}
}

func (s *stage) echoBeside(count int) side {
	return s.capIn(s.homeWithReceipts(count), "run", "oci:"+s.busybox(), "--approve", "--", "echo", greeting)
}

// capIn runs cap in another home. Of two values of a variable, the last counts.
func (s *stage) capIn(home string, args ...string) side {
	other := &stage{ctx: s.ctx, dir: s.dir, env: append(slices.Clone(s.env), "CAP_HOME="+home)}
	command := other.command(append([]string{s.cap}, args...)...)
	s.check(other.err)
	return command
}

// homeWithReceipts gives a CAP_HOME whose log has that many signed receipts: a real
// run's, and variations on it that are ten seconds apart.
func (s *stage) homeWithReceipts(count int) string {
	name := fmt.Sprint("home-of-", count)
	return s.once(name, func() (string, error) {
		home := s.folder(name)
		stdout, err := s.capIn(home, "run", "oci:"+s.busybox(), "--approve", "--output", "json", "--", "echo", greeting).run()
		var first struct{ Receipt receipts.Receipt }
		if err = cmp.Or(err, json.Unmarshal([]byte(stdout), &first)); err != nil {
			return "", err
		}
		book, err := ledger.Open(filepath.Join(home, "log"))
		if err != nil {
			return "", err
		}
		defer book.Close()
		began := time.Now()
		const perSync = 10_000
		for from := 1; from < count-1 && err == nil; from += perSync {
			var batch []*receipts.Receipt
			for n := from; n < min(count-1, from+perSync); n++ {
				batch = append(batch, variation(first.Receipt, n, count))
			}
			err = cmp.Or(s.ctx.Err(), book.AppendAll(batch))
		}
		// A write of its own folds away the last batch's write-ahead log, which no real use leaves so long.
		err = cmp.Or(err, book.Append(variation(first.Receipt, count-1, count)))
		log.Printf("signed %d receipts in %s", count, time.Since(began).Round(time.Second))
		return home, err
	})
}

func variation(r receipts.Receipt, n, count int) *receipts.Receipt {
	r.ID, r.Actor, r.RunID = receipts.NewID(), fmt.Sprint("agent-", n%50), fmt.Sprint("run-", n/4)
	r.CallDigest = digest.FromString(r.ID)
	r.StartedAt = r.StartedAt.Add(time.Duration(n-count) * 10 * time.Second)
	name := fmt.Sprint("library-", n%500)
	if n%(count/rareRuns) == 1 {
		name = rarePackage
	}
	r.Materials = append(slices.Clone(r.Materials), workload.Material{Role: workload.Dependency, PURL: "pkg:pypi/" + name + "@1.0", Digest: digest.FromString(name)})
	if r.Conclude(receipts.Completed, "", r.StartedAt); n%20 == 0 {
		r.Conclude(receipts.Rejected, receipts.Reason(fault.PolicyDenied), r.StartedAt)
	}
	return &r
}
