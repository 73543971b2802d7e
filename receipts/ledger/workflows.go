package ledger

import (
	"cmp"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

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
		unlock(live)
	}
	record := func(kind string, fact any) error {
		return l.writeFacts(func(tx *sql.Tx, h *head) error { return l.appendFact(tx, h, kind, start.ID, fact) })
	}
	if err = flock(live, unix.LOCK_EX); err == nil {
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
		err = flock(live, unix.LOCK_SH|unix.LOCK_NB)
		unlock(live)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		run.State = "running"
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if run.End, err = readFact[receipts.WorkflowEnd](l, receipts.KindWorkflowEnd, id); run.End != nil {
		run.State = string(run.End.State)
	}
	return run, err
}
