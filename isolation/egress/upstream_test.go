package egress

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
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

func TestAnUpstreamProxyCarriesOnlyWhatIsGranted(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "blocked.test:443" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, established+r.Host+" "+r.Header.Get("Proxy-Authorization")+"\n")
	}))
	defer upstream.Close()
	via := &url.URL{Scheme: "http", Host: upstream.Listener.Addr().String(), User: url.UserPassword("a", "b")}
	p, err := New(Config{Granted: []authority.Destination{{Host: "registry.test"}, {Host: "blocked.test"}}, Upstream: http.ProxyURL(via)})
	if err != nil {
		t.Fatal(err)
	}
	defer p.end()
	for address, want := range map[string]string{
		"registry.test:443": "registry.test:443 Basic YTpi\n", "blocked.test:443": "the upstream proxy answered 403", "other.test:443": notGranted,
	} {
		conn, err := p.dial(address)
		got := fmt.Sprint(err)
		if err == nil {
			got, _ = bufio.NewReader(conn).ReadString('\n')
		}
		if got != want {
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
