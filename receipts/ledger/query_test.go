package ledger

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func epoch() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// grow appends receipts whose times are out of order, as those of long runs and of a clock that jumps are.
func grow(t testing.TB, l *Ledger, random *rand.Rand, n int) []*receipts.Receipt {
	t.Helper()
	batch := make([]*receipts.Receipt, n)
	for i := range batch {
		library := fmt.Sprint("library", random.IntN(40))
		r := &receipts.Receipt{
			ID: fmt.Sprintf("%032x", random.Uint64()), Actor: oneOf(random, "ann", "anna", "bot", "b*"), Locator: "oci:busybox",
			StartedAt: epoch().Add(time.Duration(random.IntN(1000)) * time.Hour),
			Materials: []workload.Material{{Role: workload.Dependency, PURL: "pkg:pypi/" + library + "@1", Digest: digest.FromString(library)}},
		}
		r.Conclude(oneOf(random, receipts.Completed, receipts.Failed, receipts.Rejected), "", r.StartedAt)
		batch[i] = r
	}
	must(t, l.AppendAll(batch))
	return batch
}

// question is a random query, and the same thing said of one receipt without the index.
func question(random *rand.Rand) (Query, func(*receipts.Receipt) bool) {
	var q Query
	var tests []func(*receipts.Receipt) bool
	maybe := func(set func(), test func(*receipts.Receipt) bool) {
		if random.IntN(3) == 0 {
			set()
			tests = append(tests, test)
		}
	}
	at, library := epoch().Add(time.Duration(random.IntN(500))*time.Hour), fmt.Sprint("library", random.IntN(41))
	until := at.Add(400 * time.Hour)
	maybe(func() { q.Since = at }, func(r *receipts.Receipt) bool { return !r.StartedAt.Before(at) })
	maybe(func() { q.Until = until }, func(r *receipts.Receipt) bool { return r.StartedAt.Before(until) })
	maybe(func() { q.Actor = []string{"an*a", "b*"} }, func(r *receipts.Receipt) bool { return r.Actor != "ann" })
	maybe(func() { q.Owner = "b*" }, func(r *receipts.Receipt) bool { return r.Actor == "b*" })
	maybe(func() { q.State = []string{"ran"} }, func(r *receipts.Receipt) bool { return r.State != receipts.Rejected })
	maybe(func() { q.Package = []string{library} }, func(r *receipts.Receipt) bool { return r.Materials[0].Digest == digest.FromString(library) })
	q.OldestFirst = random.IntN(2) == 0
	return q, func(r *receipts.Receipt) bool {
		return !slices.ContainsFunc(tests, func(test func(*receipts.Receipt) bool) bool { return !test(r) })
	}
}

func idsOf(entries []*Entry) (ids []string) {
	for _, entry := range entries {
		ids = append(ids, entry.Receipt.ID)
	}
	return ids
}

func matching(all []*receipts.Receipt, q Query, holds func(*receipts.Receipt) bool) (ids []string) {
	for _, r := range all {
		if holds(r) {
			ids = append(ids, r.ID)
		}
	}
	if !q.OldestFirst {
		slices.Reverse(ids)
	}
	return ids
}

func TestQueriesAgreeWithAScanAsTheLogGrows(t *testing.T) {
	t.Parallel()
	l, random := open(t, t.TempDir()), rand.New(rand.NewPCG(7, 1))
	var all []*receipts.Receipt
	for _, n := range []int{0, 1, 15, 20, 219, 1, 40} {
		all = append(all, grow(t, l, random, n)...)
		for range 10 {
			q, holds := question(random)
			want := matching(all, q, holds)
			if q.Limit = 25; q.Owner == "" {
				summary, err := l.Summarize(t.Context(), q.Filter, epoch())
				must(t, err)
				charted := 0
				for _, bucket := range summary.Buckets {
					charted += bucket.Total
				}
				if summary.Total != len(want) || charted != len(want) {
					t.Fatalf("%+v counts %d and charts %d, want %d", q, summary.Total, charted, len(want))
				}
			}
			page, err := listAll(l, q)
			if must(t, err); len(page) == q.Limit && !q.OldestFirst {
				q.Before = page[len(page)-1]
				next, err := listAll(l, q)
				must(t, err)
				page, q.Limit = append(page, next...), 2*q.Limit
			}
			if want = want[:min(len(want), q.Limit)]; !slices.Equal(idsOf(page), want) {
				t.Fatalf("of %d, %+v lists\n%v, want\n%v", len(all), q, idsOf(page), want)
			}
		}
	}
	wantRecords(t, l, len(all))
	if files := indexFiles(t, l.dir); len(files) != 3 {
		t.Errorf("segments that were merged are still there: %v", files)
	}
}

func TestFollowYieldsTheBacklogAndThenEachNewMatchOnce(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(7, 2))
	reader, writer := open(t, dir), open(t, dir)
	bots := func(batch []*receipts.Receipt) []string {
		return matching(batch, Query{OldestFirst: true}, func(r *receipts.Receipt) bool { return r.Actor == "bot" })
	}
	want := bots(grow(t, writer, random, 40))
	want = want[len(want)-5:]
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	for entry, err := range reader.Follow(ctx, Filter{Actor: []string{"bot"}}, 5) {
		must(t, err)
		if got = append(got, entry.Receipt.ID); len(got) == 1 {
			want = append(want, bots(grow(t, writer, random, 40))...)
		} else if len(got) == len(want) {
			stop()
		}
	}
	if !slices.Equal(got, want) || len(got) == 5 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBucketsFollowTheCalendar(t *testing.T) {
	t.Parallel()
	l, india := open(t, t.TempDir()), time.FixedZone("IST", 5*3600+1800)
	late := completed("late")
	late.StartedAt = time.Date(2026, 3, 1, 19, 0, 0, 0, time.UTC) // Monday, 00:30
	must(t, l.Append(late))
	for ago, want := range map[time.Duration]string{
		time.Hour: "minute 03-02 00:30", 24 * time.Hour: "hour 03-02 00:00", 7 * 24 * time.Hour: "day 03-02 00:00",
		200 * 24 * time.Hour: "week 03-02 00:00", 2000 * 24 * time.Hour: "month 03-01 00:00", 9000 * 24 * time.Hour: "year 01-01 00:00",
	} {
		now := late.StartedAt.Add(time.Second).In(india)
		summary, err := l.Summarize(t.Context(), Filter{Since: now.Add(-ago)}, now)
		must(t, err)
		first, last := summary.Buckets[0], summary.Buckets[len(summary.Buckets)-1]
		if got := summary.Period + last.Start.Format(" 01-02 15:04"); got != want || last.States[receipts.Completed] != 1 || first.Start.After(now.Add(-ago)) {
			t.Errorf("since %s: %s, from %+v to %+v", ago, got, first, last)
		}
	}
}

func TestACallIsPendingUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir())
	ask := func(id, call string) *receipts.Receipt {
		r := completed(id)
		r.Approval, r.CallDigest, r.ScopeDigest = nil, digest.FromString(call), digest.FromString("scope of "+call)
		r.Conclude(receipts.Rejected, receipts.Reason(fault.ApprovalRequired), r.StartedAt)
		must(t, l.Append(r))
		return r
	}
	run := func(id, call string) {
		r := completed(id)
		r.CallDigest = digest.FromString(call)
		must(t, l.Append(r))
	}
	run("earlier", "waits")
	ask("first-try", "waits")
	ask("waits", "waits")
	ask("run-anyway", "flag")
	grow(t, l, rand.New(rand.NewPCG(7, 8)), 2*fanout)
	run("later", "flag")
	ask("second-try", "again")
	grow(t, l, rand.New(rand.NewPCG(7, 9)), fanout)
	ask("third-try", "again")
	run("at-last", "again")
	must(t, l.Refuse(ask("refused", "no"), receipts.Refusal{ReceiptID: "refused"}))
	_, err := l.Approve(receipts.StoredApproval{Method: receipts.BySingle, ReceiptID: "approved", Covers: ask("approved", "yes").CallDigest})
	must(t, err)
	ask("asked-again", "flag")
	waiting, err := l.Pending(t.Context(), epoch(), 0)
	if got := fmt.Sprint(idsOf(waiting)); err != nil || got != "[asked-again waits]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEachChangeOfPolicyIsOneRecordWithItsBytes(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir())
	const plain, wide = "\ufeffpermit\r\n", "\xff\xfef\x00"
	for _, source := range []string{plain, plain, wide, wide, plain, ""} {
		must(t, l.RecordPolicy(digest.FromString(source), "policy.cedar", []byte(source)))
	}
	wantRecords(t, l, 4)
	for source, previous := range map[string]string{plain: wide, wide: plain, "": plain} {
		found, err := l.Policy(t.Context(), digest.FromString(source).Encoded()[:8])
		if err != nil || string(found.Source()) != source || found.Previous != digest.FromString(previous) {
			t.Errorf("%q: %+v, %v", source, found, err)
		}
	}
	_, err := l.Policy(t.Context(), string(digest.FromString("another")))
	wantFault(t, err, fault.NotFound, "no policy")
}

func TestAWorkflowHasOnlyItsOwnSteps(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir())
	step := func(id, actor string) {
		r := completed(id)
		r.Actor, r.RunID = actor, "nightly"
		must(t, l.Append(r))
	}
	want := func(id, state string) {
		run, steps, err := l.WorkflowSteps(t.Context(), id)
		if err != nil || run.State != state || fmt.Sprint(idsOf(steps)) != "[one two]" {
			t.Fatalf("%s: %+v, %v, %v", id, run, idsOf(steps), err)
		}
	}
	step("before", "ann")
	finish, err := l.StartWorkflow(receipts.WorkflowStart{WorkflowRun: receipts.WorkflowRun{ID: "w1", RunID: "nightly"}, Actor: "ann"})
	must(t, err)
	step("one", "ann")
	step("impostor", "bot")
	step("two", "ann")
	want("w1", "running")
	must(t, finish(receipts.WorkflowEnd{State: receipts.Completed, Steps: []receipts.WorkflowStep{{ReceiptID: "one"}, {ReceiptID: "two"}}}))
	step("after", "ann")
	want("nightly", "completed")
}
