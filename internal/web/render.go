package web

import (
	"bytes"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

// templates are parsed at the first page, which no other command pays for.
var templates struct {
	once sync.Once
	set  *template.Template
}

func (c *Console) render(w http.ResponseWriter, status int, name string, data any) {
	templates.once.Do(func() {
		templates.set = template.Must(template.New("").Funcs(functions()).ParseFS(files, "templates/*.html"))
	})
	var page bytes.Buffer
	if err := templates.set.ExecuteTemplate(&page, name+".html", data); err != nil {
		c.log.Error("cannot render a page", "page", name, "error", err)
		http.Error(w, "The page cannot be shown. The server's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(reveal(page.Bytes())) // the peer has gone
}

// frame is what surrounds each page of a session.
type frame struct {
	Title, Section, Root, Here, Notice string
	Caller                             ops.Caller
	// Waiting counts the calls that wait for an approver.
	Waiting string
	Page    any
}

// Skip is the page's own address, since a bare fragment would start from the base.
func (f frame) Skip() string { return f.Root + f.Here + "#main" }

func (f frame) Approves() bool { return f.Caller.Role == ops.Approver }
func (f frame) Oversees() bool { return f.Caller.Role != ops.Agent }

func (v *visit) show(name, title string, page any) error {
	v.showWith(http.StatusOK, name, title, page)
	return nil
}

func (v *visit) showWith(status int, name, title string, page any) {
	f := frame{Title: title, Root: v.session.root(), Here: v.here, Caller: v.caller, Waiting: v.waitingCount(), Page: page}
	f.Section, _, _ = strings.Cut(strings.TrimPrefix(v.r.URL.Path, f.Root), "/")
	if notice := v.session.notice.Swap(nil); notice != nil {
		f.Notice = *notice
	}
	v.render(v.w, status, name, f)
}

func (v *visit) fail(err error) {
	failure := fault.From(err)
	status := ops.StatusOf(failure.Code).HTTP
	title := "That could not be done"
	if v.r.Method != http.MethodPost {
		title = "That cannot be shown"
	}
	v.showWith(max(status, http.StatusBadRequest), "failure", title, failure)
}
