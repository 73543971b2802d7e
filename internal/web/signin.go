package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

type signInView struct {
	// Next is the page to go on to, beneath the session's root.
	Next    string
	Problem string
}

func (c *Console) signInPage(w http.ResponseWriter, _ *http.Request) {
	c.render(w, http.StatusOK, "signin", signInView{})
}

// askToSignIn answers in place of a page, and keeps where it was.
func (v *visit) askToSignIn(cause error) {
	view := signInView{Next: v.here}
	if v.r.Method == http.MethodPost {
		view = signInView{Problem: "Your session has ended, so nothing was changed."}
	}
	if cause != nil {
		view.Problem = strings.TrimSpace(v.tokenProblem(cause) + " " + view.Problem)
	}
	view.Next = beneath(view.Next)
	v.render(v.w, http.StatusForbidden, "signin", view)
}

func (c *Console) tokenProblem(err error) string {
	if !fault.Is(err, fault.Unauthorized) {
		c.log.Error("cannot check a token", "error", err)
		return "The server cannot check tokens."
	}
	return capital(strings.Replace(err.Error(), "bearer ", "", 1)) + "."
}

// beneath gives nothing for an address that would lead out of the root that it is added to.
func beneath(page string) string {
	address, err := url.Parse(page)
	if err != nil || address.IsAbs() || strings.HasPrefix(page, "/") || strings.Contains(address.Path, "..") || strings.Contains(address.Path, `\`) {
		return ""
	}
	return address.String()
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	next := beneath(r.PostForm.Get("next"))
	token, err := c.tokens.Check(strings.TrimSpace(r.PostForm.Get("token")))
	if err != nil {
		c.log.Info("console", "page", "sign-in", "peer", r.RemoteAddr, "code", fault.From(err).Code)
		c.render(w, http.StatusForbidden, "signin", signInView{Next: next, Problem: c.tokenProblem(err)})
		return
	}
	s := c.sessions.start(token)
	c.log.Info("console", "page", "sign-in", "actor", token.Name, "tokenId", token.ID, "peer", r.RemoteAddr)
	http.SetCookie(w, s.cookie(r))
	http.Redirect(w, r, s.root()+next, http.StatusSeeOther)
}

// confirmSession tells the sign-in page's script that a session which it remembers is still open.
func (v *visit) confirmSession() error {
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}

func (v *visit) signOut() error {
	v.sessions.end(v.session)
	cookie := v.session.cookie(v.r)
	cookie.Value, cookie.MaxAge = "", -1
	http.SetCookie(v.w, cookie)
	http.Redirect(v.w, v.r, Root, http.StatusSeeOther)
	return nil
}
