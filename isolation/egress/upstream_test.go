package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
)

func TestOnlyPrivateAddressesAreOfferedAsGrants(t *testing.T) {
	to := authority.Destination{Host: "registry.test", Port: 4873}
	var addresses []netip.Addr
	for _, text := range []string{"10.0.0.5", "10.0.0.6", "100.64.1.1", "fd12::1", "203.0.113.1", "127.0.0.1", "169.254.169.254", "100.100.100.200", "fd00:ec2::254"} {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	got := fmt.Sprint(lacking([]authority.Destination{to, {Host: "10.0.0.6", Port: 4873}}, to, addresses))
	if want := "[10.0.0.5:4873 100.64.1.1:4873 [fd12::1]:4873]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// newUpstream is a proxy that connects to nothing, and says what it was asked for.
func newUpstream(t *testing.T) *url.URL {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "blocked.test:443" || r.Host == "203.0.113.9:443" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, established+r.Host+" "+r.Header.Get("Proxy-Authorization")+"\n")
	}))
	t.Cleanup(upstream.Close)
	return &url.URL{Scheme: "http", Host: upstream.Listener.Addr().String(), User: url.UserPassword("a", "b")}
}

func firstLine(p *Proxy, address string) string {
	conn, err := p.dial(address)
	if err != nil {
		return err.Error()
	}
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line
}

func TestAddressRulesHoldBehindAnUpstreamProxy(t *testing.T) {
	own := newSite(t, httptest.NewServer)
	inside := authority.Destination{Host: "inside.test", Port: own.to.Port}
	names := map[string][]string{
		"public.test": {"2001:db8::1", "127.0.0.1", "203.0.113.9", "203.0.113.7"}, "blocked.test": {"203.0.113.9"},
		"inside.test": {"127.0.0.1"}, "unknown.test": nil,
	}
	granted := []authority.Destination{own.to, inside}
	for name := range names {
		granted = append(granted, authority.Destination{Host: name})
	}
	p, err := New(Config{Granted: granted, Upstream: http.ProxyURL(newUpstream(t)), ByAddress: true})
	if err != nil {
		t.Fatal(err)
	}
	defer p.end()
	p.lookup = func(_ context.Context, _, host string) (found []netip.Addr, _ error) {
		for _, text := range names[host] {
			found = append(found, netip.MustParseAddr(text))
		}
		if found == nil {
			return nil, new(net.DNSError)
		}
		return found, nil
	}
	for address, want := range map[string]string{
		"public.test:443": "203.0.113.7:443 Basic YTpi\n", "blocked.test:443": "the upstream proxy answered 403" + askByAddress,
		"inside.test:443": notPublic, "unknown.test:443": unresolvedHere,
	} {
		if got := firstLine(p, address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
	if conn, err := p.dial(inside.String()); err != nil || conn.RemoteAddr().String() != own.to.String() {
		t.Errorf("an address that is granted and not public was not dialled directly: %v", err)
	}
	if contacts, _ := p.Contacts(); !strings.Contains(fmt.Sprint(contacts), "[203.0.113.7:443]") {
		t.Errorf("the receipt would lack the address: %v", contacts)
	}
}

func TestAnUpstreamProxyCarriesOnlyWhatIsGranted(t *testing.T) {
	via := newUpstream(t)
	p, err := New(Config{Granted: []authority.Destination{{Host: "registry.test"}, {Host: "blocked.test"}}, Upstream: http.ProxyURL(via)})
	if err != nil {
		t.Fatal(err)
	}
	defer p.end()
	for address, want := range map[string]string{
		"registry.test:443": "registry.test:443 Basic YTpi\n", "blocked.test:443": "the upstream proxy answered 403", "other.test:443": notGranted,
	} {
		if got := firstLine(p, address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestLoopbackBeyondAnotherMachinesProxyIsNotLocal(t *testing.T) {
	for via, want := range map[string]bool{"": true, "127.0.0.1:3128": true, "proxy.test:3128": false} {
		p := new(Proxy)
		if via != "" {
			p.upstream = http.ProxyURL(&url.URL{Scheme: "http", Host: via})
		}
		if p.staysLocal(authority.Destination{Host: "localhost", Port: 80}) != want || p.staysLocal(authority.Destination{Host: "registry.test", Port: 80}) {
			t.Errorf("through %q, want %t for loopback alone", via, want)
		}
	}
}
