package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capbroker/capbroker/receipts"
)

const (
	cookieName   = "cap_session"
	sessionLasts = 12 * time.Hour
	// Past this many sessions, a token's oldest ends.
	mostSessionsEach = 16
	// keyMark starts the part of a path that is a session's key.
	keyMark = "~"
)

// session takes two secrets to use. A browser sends a host's cookies to all its
// ports, so a cookie alone would go to any other site on loopback. This one is
// sent only beneath a path that holds the key, which such a site cannot learn.
// A forged form lacks the key too.
type session struct {
	key, secret string
	token       *receipts.Token
	expires     time.Time
	// notice says what the last change did, on the next page.
	notice atomic.Pointer[string]
}

func (s *session) root() string { return Root + s.key + "/" }

func (s *session) cookie(r *http.Request) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: s.secret, Path: s.root(), MaxAge: int(sessionLasts.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Behind a proxy, only the origin tells that the browser has TLS.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	}
}

// sessions are kept in memory, oldest first, so a restart signs everyone out.
type sessions struct {
	mu   sync.Mutex
	open []*session
}

func (all *sessions) start(token *receipts.Token) *session {
	const keyLength = 20 // 100 bits
	s := &session{key: keyMark + strings.ToLower(rand.Text()[:keyLength]), secret: rand.Text(), token: token, expires: time.Now().Add(sessionLasts)}
	all.mu.Lock()
	defer all.mu.Unlock()
	kept, ofToken := []*session{s}, 1
	for _, other := range slices.Backward(all.open) {
		sameToken := other.token.ID == token.ID
		if sameToken {
			ofToken++
		}
		if time.Now().Before(other.expires) && (!sameToken || ofToken <= mostSessionsEach) {
			kept = append(kept, other)
		}
	}
	slices.Reverse(kept)
	all.open = kept
	return s
}

// find tries each cookie of the name, since another site on the host can plant one.
func (all *sessions) find(key string, r *http.Request) *session {
	same := func(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
	cookies := r.CookiesNamed(cookieName)
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.open {
		if same(s.key, key) && time.Now().Before(s.expires) && slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return same(c.Value, s.secret) }) {
			return s
		}
	}
	return nil
}

func (all *sessions) end(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = slices.DeleteFunc(all.open, func(other *session) bool { return other == s })
}
