package web

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
)

func TestALinkLeadsThroughSignIn(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, p := s.ask("Private Words").Receipt.ID, s.stranger()
	p.get(403, "approvals/"+id).has(`name="next" value="approvals/` + id).lacks("Private Words")
	p.post(403, "", url.Values{"token": {"cap_guess"}}).has("The token is missing or unknown.").lacks("cap_guess")
	secret := s.secret("kim", "approver")
	shown := p.post(200, "", url.Values{"token": {" " + secret + "\r\n"}, "next": {"approvals/" + id}}).has("Private Words").lacks(secret)
	if rules := shown.header.Get("Content-Security-Policy"); !strings.HasPrefix(rules, "default-src 'none'") || strings.Contains(rules, "unsafe") {
		t.Errorf("the policy is %q", rules)
	}
}

func TestASessionTakesBothItsCookieAndItsAddress(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	kim, ines := s.as("kim", "approver"), s.as("ines", "auditor")
	(&person{s, s.stranger().client, kim.root}).get(403, "")
	(&person{s, ines.client, kim.root}).get(403, "")
	for _, elsewhere := range []string{"/", Root, Root + "~guess/", Root + "approvals"} {
		address, _ := url.Parse(s.url + elsewhere)
		if cookies := kim.client.Jar.Cookies(address); len(cookies) > 0 {
			t.Errorf("%s is sent %v", elsewhere, cookies)
		}
	}
	own, _ := url.Parse(kim.root)
	cookie := "Cookie: " + kim.client.Jar.Cookies(own)[0].String()
	s.stranger().send(403, http.MethodGet, "~guess/", nil, cookie)
	kim.send(200, http.MethodGet, "", nil, "Cookie: "+cookieName+"=planted")

	kim.post(200, "sign-out", nil).has("Sign in")
	kim.send(403, http.MethodGet, "", nil, cookie)
}

func TestASessionEndsWithItsToken(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, kim, lee, ana := s.ask("a").Receipt.ID, s.as("kim", "approver"), s.as("lee", "approver"), s.as("ana", "approver")
	_, err := s.broker.RevokeTokens("kim")
	s.ok(err)
	kim.post(403, "approvals/"+id+"/approve", once()).has("The token is revoked.", "nothing was changed")

	s.sessions.mu.Lock()
	s.sessions.open[0].token.ExpiresAt, s.sessions.open[1].expires = time.Now(), time.Now()
	s.sessions.mu.Unlock()
	lee.get(403, "").has("The token is expired.")
	ana.get(403, "")
}

func TestOneTokenCannotEndAnothersSessions(t *testing.T) {
	var all sessions
	first := all.start(&receipts.Token{ID: "a"})
	for range 100 {
		all.start(&receipts.Token{ID: "b"})
	}
	if len(all.open) != 1+mostSessionsEach || all.open[0] != first {
		t.Errorf("%d are open", len(all.open))
	}
}

func TestAnotherOriginChangesNothing(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, kim := s.ask("a").Receipt.ID, s.as("kim", "approver")
	for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://127.0.0.1:1", "Origin: null"} {
		kim.post(403, "approvals/"+id+"/approve", once(), header)
	}
	kim.get(404, "approvals/"+id+"/approve?"+once().Encode())
	kim.post(400, "approvals/"+id+"/refuse", url.Values{"note": {strings.Repeat("a", mostFormBytes)}})
	kim.get(200, "approvals").has(id, "No approval is in force")
}

func FuzzBeneath(f *testing.F) {
	for _, seed := range []string{"approvals/1?a=b", "//example.com", "../../x", "%2e%2e/x", `\..\x`, "http://example.com", "a\r\nb", ".\t./x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, next string) {
		const root = Root + "~key/"
		address, err := url.Parse(root + beneath(next))
		if err != nil || address.Host != "" || !strings.HasPrefix(path.Clean(address.Path)+"/", root) {
			t.Errorf("%q leads to %v, %v", next, address, err)
		}
	})
}
