//go:build e2e

package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/internal/wheeltest"
)

// listener is a loopback server that quotes back the Authorization header.
type listener struct {
	*httptest.Server
	host string
	mu   sync.Mutex
	seen []string
}

func listen(t *testing.T, start func(http.Handler) *httptest.Server) *listener {
	l := new(listener)
	l.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.seen = append(l.seen, r.Header.Get("Authorization"))
		fmt.Fprintf(w, "hello [%s]", r.Header.Get("Authorization"))
	}))
	t.Cleanup(l.Close)
	l.host = l.Listener.Addr().String()
	return l
}

func (l *listener) saw() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Sprintf("%q", l.seen)
}

func contacts(d document) (all []string) {
	for _, c := range d.Receipt.Observed.Hosts {
		all = append(all, strings.TrimSpace(fmt.Sprint(c.Destination, " ", c.Outcome, " ", strings.Join(c.Secrets, ","))))
	}
	return all
}

func TestWgetReachesOnlyWhatIsGranted(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	asEachAccount(t, func(t *testing.T, account string) {
		granted, other := listen(t, httptest.NewServer), listen(t, httptest.NewServer)
		script := fmt.Sprintf("wget -qO- %s; wget -qO- %s; http_proxy= wget -qO- %[1]s; true", granted.URL, other.URL)
		result := newUser(t, account).run(0, image, "--approve", "--net", granted.host, "--", "sh", "-c", script)
		equal(t, "stdout", result.Stdout, "hello []")
		equal(t, "requests that arrived", granted.saw()+other.saw(), `[""][]`)
		equal(t, "the receipt's hosts", fmt.Sprint(contacts(result)), fmt.Sprintf("[%s reached %s refused]", granted.host, other.host))
	})
}

func TestPythonSendsASecretThatItNeverHolds(t *testing.T) {
	t.Parallel()
	const secret = "tok-5d1c9e7a-real"
	source, err := os.ReadFile("testdata/caller.py")
	check(t, err)
	asEachAccount(t, func(t *testing.T, account string) {
		u := newUser(t, account, "API_TOKEN="+secret)
		wheel := wheeltest.Wheel{Name: "caller", Requires: []string{"requests"}, Files: map[string]string{"caller.py": string(source)}}
		check(t, os.WriteFile(filepath.Join(u.dir, wheel.Filename()), wheel.Bytes(), 0o644))
		// The broker trusts the test server as it would a private authority, beside the system's for the index.
		roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listen(t, httptest.NewTLSServer).Certificate().Raw})
		check(t, os.WriteFile(filepath.Join(u.dir, "roots.pem"), roots, 0o644))
		u.env = append(u.env, "SSL_CERT_FILE="+filepath.Join(u.dir, "roots.pem"))

		for _, client := range []string{"with_urllib", "with_requests"} {
			own, plain, other := listen(t, httptest.NewTLSServer), listen(t, httptest.NewTLSServer), listen(t, httptest.NewTLSServer)
			result := u.run(0, "pypi:./"+wheel.Filename(), "--approve", "--symbol", client, "--secret", "TOKEN=env:API_TOKEN@"+own.host,
				"--net", plain.host, "--input", fmt.Sprintf("[%q, %q, %q]", own.URL, plain.URL, other.URL))
			// The guest reverses all that it saw, so that redaction cannot hide a leak.
			seen := decode[[]string](t, string(result.Output))
			for i, want := range []string{"hello [Bearer cap-placeholder-", "hello [Bearer cap-placeholder-", "403", "TOKEN=cap-placeholder-"} {
				contains(t, client+"'s view", reversed(seen[i]), want)
				equal(t, client+" saw the secret", strings.Contains(reversed(seen[i]), secret), false)
			}
			equal(t, "what its host got", own.saw(), `["Bearer `+secret+`"]`)
			contains(t, "what another granted host got", plain.saw(), "cap-placeholder-")
			equal(t, "what the third got", other.saw(), "[]")
			equal(t, "the receipt's hosts", fmt.Sprint(contacts(result)),
				fmt.Sprintf("[%s reached TOKEN %s reached %s refused]", own.host, plain.host, other.host))
		}
		expect(t, 1, exec.CommandContext(t.Context(), "grep", "-rlF", secret, u.home))
	})
}

func reversed(text string) string {
	letters := []rune(text)
	slices.Reverse(letters)
	return string(letters)
}
