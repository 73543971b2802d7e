package web

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// copyOf appends another receipt like a real one, since a test cannot wait for days or crash.
func (s *site) copyOf(r receipts.Receipt, state receipts.State, ago time.Duration) string {
	r.ID, r.StartedAt = receipts.NewID(), time.Now().UTC().Add(-ago)
	r.Conclude(state, "", r.StartedAt)
	s.ok(s.tokens.Log.Append(&r))
	return r.ID
}

func (p page) link(pattern string) string {
	found := regexp.MustCompile(pattern).FindStringSubmatch(p.source)
	if p.Helper(); found == nil {
		p.Fatalf("no %s in %s", pattern, p.source)
	}
	return strings.TrimPrefix(html.UnescapeString(found[1]), "./")
}

func TestRunsAreFilteredCountedAndPaged(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	first, ines := s.run("bot", "a", nil).Receipt, s.as("ines", "auditor")
	old, failed := s.copyOf(*first, receipts.Completed, 20*24*time.Hour), s.copyOf(*first, receipts.Failed, 3*24*time.Hour)
	for range 49 {
		s.copyOf(*first, receipts.Completed, time.Minute)
	}
	theirs := s.run("other", "a", nil).Receipt.ID

	week := ines.get(200, "").has("All <b>52</b>", "Failed <b>1</b>", theirs).lacks(failed)
	ines.get(200, week.link(`rel="next" href="(.*?)"`)).has(failed, first.ID).lacks(theirs, old)
	ines.get(200, week.link(`<a href="([^"]*)" tabindex="-1">`)).has("All <b>1</b>", failed)
	ines.get(200, "?state=failed").has("All <b>52</b>", failed).lacks(theirs, `<rect class="completed"`)
	ines.get(200, "?until=7d").has("All <b>1</b>", old)
	ines.get(200, "?since=all&locator=slug&actor=other").has("All <b>1</b>", theirs)
	ines.get(200, "?locator=nothing").has("No run matches")
	ines.get(200, "?locator="+old[:12]).has("Included at position")
	ines.get(400, "?since=soon").has(`the filter since cannot be "soon"`, `value="soon"`)

	other := s.as("other", "agent")
	other.get(200, "?since=all").has("All <b>1</b>", theirs).lacks(old)
	other.get(200, "?actor=bot").has("All <b>0</b>", "No run matches")
	other.get(404, "receipts/"+first.ID)
	other.get(200, "receipts/"+theirs).lacks("Included at position")
}

func TestWhatIsDownloadedVerifies(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, ines := s.run("bot", "a", nil).Receipt.ID, s.as("ines", "auditor")
	keys, err := s.broker.PublicKeys()
	s.ok(err)
	key, err := receipts.ParseKey(keys[0].Key)
	s.ok(err)
	ines.get(200, "log").has(keys[0].Key)
	for _, path := range []string{"receipts/" + id + "/attestation", "log/bundle"} {
		_, err := receipts.Verify(strings.NewReader(ines.get(200, path).source), receipts.Trust{Keys: []receipts.Key{key}})
		s.ok(err)
	}
}

func TestAnUnknownRunIsReconciled(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	path, kim := "receipts/"+s.copyOf(*s.run("bot", "a", nil).Receipt, receipts.Unknown, 0), s.as("kim", "approver")
	form := url.Values{"state": {"completed"}, "note": {"it is in the bucket"}}
	s.as("ines", "auditor").post(403, path+"/reconcile", form)
	kim.get(200, path).has("How did it end?")
	kim.post(200, path+"/reconcile", form).has("Found to have completed</b> by kim", "in the bucket").lacks("How did it end?")
}

func TestAWorkflowShowsItsStepsAsItGoes(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	run, ines := receipts.WorkflowRun{ID: receipts.NewID(), RunID: "r1", Name: "publish"}, s.as("ines", "auditor")
	finish, err := s.tokens.Log.StartWorkflow(receipts.WorkflowStart{WorkflowRun: run, Actor: "bot", StepCount: 3, At: time.Now()})
	s.ok(err)
	receipt := *s.run("bot", "a", nil).Receipt
	receipt.RunID = run.RunID
	id := s.copyOf(receipt, receipts.Completed, 0)
	ines.get(200, "workflows").has(run.ID, "running")
	ines.get(200, "workflows/"+run.ID).has(id, "2 more steps")
	s.ok(finish(receipts.WorkflowEnd{State: receipts.Failed, At: time.Now(), Steps: []receipts.WorkflowStep{
		{Step: 1, Name: "slug", State: receipts.Completed, ReceiptID: id}, {Step: 2, Name: "save", State: receipts.Failed},
	}}))
	ines.get(200, "workflows/"+run.ID).has(id, "<b>save</b>", "Nothing was bound", "1 more step has")
	ines.get(200, "receipts/"+id).has("workflows/" + run.ID)
	ines.get(200, "receipts/"+s.copyOf(receipt, receipts.Completed, 0)).lacks("workflows/" + run.ID)
}

func TestAViewOfTheBackendsUsesTheLastTrial(t *testing.T) {
	s := newSite(t, broker.Config{Executors: map[string]string{"power": "oci:node:22"}}, "")
	s.trial.at, s.trial.targets = time.Now(), []broker.ExecutionTarget{{Name: "earlier", Error: fault.New(fault.Backend, "it was down")}}
	s.as("ines", "auditor").get(200, "backends").has("earlier", "not available", "it was down", "oci:node:22")
}

func TestBarsAreToScale(t *testing.T) {
	drawn := draw(&ledger.Summary{Period: "day", Buckets: []ledger.Bucket{
		{Total: 2000, States: map[receipts.State]int{receipts.Completed: 1500, receipts.Rejected: 500}},
		{Total: 1, States: map[receipts.State]int{receipts.Failed: 1}},
	}}, query{values: url.Values{}})
	busy, lone := drawn.Columns[0].Bars, drawn.Columns[1].Bars[0]
	if busy[0].Y != 25 || busy[0].Height != 75 || busy[1].Y != 0 || lone.Height < 1 || lone.X < 50 || drawn.Lines[2].Label != "2k" {
		t.Errorf("got %+v", drawn)
	}
	for highest, top := range map[int]int{0: 2, 7: 8, 20: 20, 21: 40, 147: 160, 201: 400} {
		if got := roundUp(highest); got != top {
			t.Errorf("%d is drawn up to %d", highest, got)
		}
	}
}
