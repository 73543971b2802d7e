package web

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

type logView struct {
	Checkpoint receipts.Checkpoint
	Keys       []ledger.PublicKey
	Policy     broker.PolicyReport
	Records    []*ledger.Fact
}

func (v *visit) logPage() error {
	const most = 50
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	var view logView
	if view.Checkpoint, err = v.broker.Checkpoint(); err != nil {
		return err
	}
	if view.Keys, err = v.broker.PublicKeys(); err != nil {
		return err
	}
	if view.Policy, err = v.broker.Policy(); err != nil {
		return err
	}
	for record, err := range audit.Records(v.r.Context(), ledger.FactQuery{Limit: most}) {
		if err != nil {
			return err
		}
		view.Records = append(view.Records, record)
	}
	return v.show("log", "Log", view)
}

// subject is what a record of any kind may say that it is about.
type subject struct {
	ReceiptID, Name, Role, Locator, Note string
	Ability                              receipts.Ability
}

func about(record *ledger.Fact) (s subject) {
	_ = json.Unmarshal(record.Payload, &s) // the page has the whole payload too
	return s
}

func (v *visit) verify() error {
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	var report receipts.Report
	err = v.service.InTurn(v.r.Context(), func() (err error) {
		report, err = audit.Log().VerifyAgainst(v.r.Context(), receipts.Trust{})
		return err
	})
	if err != nil {
		return err
	}
	return v.goTo("log", fmt.Sprintf("All %s records verify with this server's own key. Only a key and a checkpoint that were kept elsewhere can show that it has not rewritten them.",
		humanize.Comma(report.Records)))
}

func (v *visit) bundle() error {
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	file := &download{visit: v, name: "cap.bundle"}
	if _, err = audit.Log().Export(v.r.Context(), file); err != nil && file.begun {
		v.log.Error("cannot export the log", "error", err)
		panic(http.ErrAbortHandler) // so that the browser does not keep a part as the whole
	}
	return err
}

// download makes the response a file at its first byte, so that an earlier failure is a page.
type download struct {
	*visit
	name  string
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.w.Header().Set("Content-Type", "application/octet-stream")
		d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	d.begun = true
	return d.w.Write(p)
}
