package ledger

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/receipts"
)

// workflowsFolder has a file for each running workflow, which its process keeps locked.
const workflowsFolder = "workflows"

// Workflow is one run of a workflow as it stands.
type Workflow struct {
	// State is its end's. With no end, it is "running" or "interrupted".
	State string                  `json:"state"`
	Start *receipts.WorkflowStart `json:"start"`
	End   *receipts.WorkflowEnd   `json:"end"`
}

// StartWorkflow returns once the start is on disk. The caller must call finish.
func (l *Ledger) StartWorkflow(start receipts.WorkflowStart) (finish func(receipts.WorkflowEnd) error, err error) {
	if err := os.MkdirAll(l.path(workflowsFolder), 0o700); err != nil {
		return nil, l.explain(err)
	}
	live, err := os.OpenFile(l.livePath(start.ID), os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, l.explain(err)
	}
	release := func() {
		os.Remove(live.Name())
		filelock.Release(live)
	}
	record := func(kind string, fact any) error {
		return l.writeFacts(func(tx querier, h *head) error { return l.appendFact(tx, h, kind, start.ID, fact) })
	}
	if err = filelock.Take(live, filelock.Exclusive); err == nil {
		err = record(receipts.KindWorkflowStart, start)
	}
	if err != nil {
		release()
		return nil, err
	}
	return func(end receipts.WorkflowEnd) error {
		defer release()
		end.WorkflowRun = start.WorkflowRun
		return record(receipts.KindWorkflowEnd, end)
	}, nil
}

func (l *Ledger) livePath(id string) string { return filepath.Join(l.dir, workflowsFolder, id) }

// Workflows lists runs of workflows, newest first. A limit of 0 lists all.
func (l *Ledger) Workflows(limit int) ([]*Workflow, error) {
	rows, err := factRows(l.db, receipts.KindWorkflowStart, "")
	if err != nil {
		return nil, l.explain(err)
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(b.position, a.position) })
	runs := make([]*Workflow, min(len(rows), cmp.Or(limit, len(rows))))
	for i := range runs {
		if runs[i], err = l.workflow(strings.TrimPrefix(rows[i].id, factID(receipts.KindWorkflowStart, ""))); err != nil {
			return nil, l.explain(err)
		}
	}
	return runs, nil
}

func (l *Ledger) workflow(id string) (run *Workflow, err error) {
	run = &Workflow{State: string(receipts.Interrupted)}
	if run.Start, err = readFact[receipts.WorkflowStart](l, receipts.KindWorkflowStart, id); err != nil {
		return nil, err
	}
	// The lock is tried before the end is read, since its owner lets go only after writing that.
	live, err := os.Open(l.livePath(id))
	if err == nil {
		err = filelock.Take(live, filelock.TryShared)
		filelock.Release(live)
	}
	if errors.Is(err, filelock.ErrBusy) {
		run.State = "running"
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if run.End, err = readFact[receipts.WorkflowEnd](l, receipts.KindWorkflowEnd, id); run.End != nil {
		run.State = string(run.End.State)
	}
	return run, err
}

// WorkflowSteps returns the workflow with this id, or else the newest with this
// run id, and the receipts that its steps have so far, oldest first.
func (l *Ledger) WorkflowSteps(ctx context.Context, id string) (*Workflow, []*Entry, error) {
	run, steps, err := l.workflowSteps(ctx, id)
	return run, steps, cmp.Or(ctx.Err(), l.explain(err))
}

func (l *Ledger) workflowSteps(ctx context.Context, id string) (run *Workflow, steps []*Entry, err error) {
	start, err := l.workflowStart(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if run, err = l.workflow(strings.TrimPrefix(start.ID, factID(receipts.KindWorkflowStart, ""))); err != nil {
		return nil, nil, err
	}
	s, _ := newSearch(Filter{}, exactly(byRun, run.Start.RunID), exactly(byActor, run.Start.Actor), exactly(byKind, receipts.KindReceipt))
	s.start, s.oldestFirst = start.Index, true
	for entry, err := range decodeEach(ctx, l, l.find(ctx, s), 0, nil, l.newEntry) {
		if err != nil {
			return nil, nil, err
		}
		// Other calls may share the run id.
		if run.End == nil || slices.ContainsFunc(run.End.Steps, func(step receipts.WorkflowStep) bool { return step.ReceiptID == entry.Receipt.ID }) {
			steps = append(steps, entry)
		}
	}
	return run, steps, nil
}

func (l *Ledger) workflowStart(ctx context.Context, id string) (receipts.Record, error) {
	rows, err := factRows(l.db, receipts.KindWorkflowStart, id)
	if err != nil {
		return receipts.Record{}, err
	}
	if len(rows) == 1 && rows[0].id == factID(receipts.KindWorkflowStart, id) {
		return l.authenticate(rows[0])
	}
	s, _ := newSearch(Filter{}, exactly(byRun, id), exactly(byKind, receipts.KindWorkflowStart))
	for record, err := range l.find(ctx, s) {
		return record, err
	}
	return receipts.Record{}, fault.New(fault.NotFound, "no workflow has the id or run id %.80q", id).
		WithHint("`cap receipts records --kind workflow-start` lists them")
}
