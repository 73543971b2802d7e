package web

import (
	"slices"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (v *visit) workflows() error {
	const most = 200
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	runs, err := audit.Workflows(most)
	if err != nil {
		return err
	}
	return v.show("workflows", "Workflows", struct {
		Runs []*ledger.Workflow
		More bool
	}{runs, len(runs) == most})
}

type workflowView struct {
	*ledger.Workflow
	Steps []step
	// Untried counts the steps that the log says nothing of.
	Untried int
}

// step has no Receipt if it was stopped before it was bound.
type step struct {
	receipts.WorkflowStep
	Receipt *receipts.Receipt
}

func (v *visit) workflow() error {
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	run, entries, err := audit.Workflow(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	view := workflowView{Workflow: run, Steps: stepsOf(run, entries)}
	view.Untried = max(run.Start.StepCount-len(view.Steps), 0)
	return v.show("workflow", run.Start.Name, view)
}

// stepsOf has only the receipts to go by until the workflow has ended.
func stepsOf(run *ledger.Workflow, entries []*ledger.Entry) (steps []step) {
	if run.End == nil {
		for i, entry := range entries {
			steps = append(steps, step{receipts.WorkflowStep{Step: i + 1, State: entry.Receipt.State, Reason: entry.Receipt.Reason}, entry.Receipt})
		}
		return steps
	}
	for _, ended := range run.End.Steps {
		s := step{WorkflowStep: ended}
		if i := slices.IndexFunc(entries, func(e *ledger.Entry) bool { return e.Receipt.ID == ended.ReceiptID }); i >= 0 {
			s.Receipt = entries[i].Receipt
		}
		steps = append(steps, s)
	}
	return steps
}
