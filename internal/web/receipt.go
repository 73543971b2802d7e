package web

import (
	"encoding/json"
	"slices"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

type receiptView struct {
	*ops.Record
	JSON    json.RawMessage
	Verdict ledger.Verdict
	// Waits says that the call needs an approval, and has had no answer.
	Waits bool
	// Proof and Workflow are for those who may read the whole log.
	Proof    *proofView
	Workflow *ledger.Workflow
}

type proofView struct {
	receipts.Proof
	ReceiptID string
	Signed    receipts.Checkpoint
	Problem   *fault.Error
}

func (v *visit) receipt() error {
	record, err := do[ops.Record](v, "receipt", ops.ReceiptRequest{ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	view := receiptView{Record: record}
	if view.JSON, err = json.Marshal(record); err != nil {
		return err
	}
	if record.Reason == receipts.Reason(fault.ApprovalRequired) {
		if view.Verdict, err = v.service.Verdict(v.caller, record.ID); err != nil {
			return err
		}
		view.Waits = view.Verdict == ledger.Verdict{}
	}
	if audit, err := v.service.Oversee(v.caller); err == nil {
		view.Proof = prove(audit.Log(), record.ID)
		if record.RunID != "" {
			// Most run ids are no workflow's, and any caller can borrow one that is.
			run, steps, _ := audit.Workflow(v.r.Context(), record.RunID)
			if slices.ContainsFunc(steps, func(step *ledger.Entry) bool { return step.Receipt.ID == record.ID }) {
				view.Workflow = run
			}
		}
	}
	return v.show("receipt", "Receipt "+record.ID, view)
}

func prove(log *ledger.Ledger, id string) *proofView {
	view := &proofView{ReceiptID: id}
	var err error
	if view.Proof, err = log.Prove(id); err == nil {
		view.Signed, err = receipts.ParseCheckpoint(view.Checkpoint)
	}
	if err != nil {
		view.Problem = fault.From(err)
	}
	return view
}

func (v *visit) attestation() error {
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	entry, err := audit.Receipt(v.r.PathValue("id"))
	if err != nil {
		return err
	}
	attestation, err := audit.Log().Attest(entry.Receipt.ID)
	if err != nil {
		return err
	}
	file := &download{visit: v, name: entry.Receipt.ID + ".intoto.json"}
	_, _ = file.Write(attestation) // the peer has gone
	return nil
}

func (v *visit) reconcile() error {
	record, err := do[ops.Record](v, "reconcile", ops.ReconcileRequest{ID: v.r.PathValue("id"), State: receipts.State(v.field("state")), Note: v.field("note")})
	if err != nil {
		return err
	}
	return v.goTo("receipts/"+record.ID, "The outcome is in the log. The receipt stays as it was.")
}
