package egress

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/authority"
)

const value = "s3cret/value+1"

// site is a server that quotes each request back, and keeps what it saw.
type site struct {
	*httptest.Server
	to   authority.Destination
	mu   sync.Mutex
	seen string
}

func newSite(t *testing.T, start func(http.Handler) *httptest.Server) *site {
	s := new(site)
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		seen := fmt.Sprintf("%s|%s|%s|%s", r.Header.Get("X-Key"), password, r.URL.Query().Get("key"), body)
		s.mu.Lock()
		s.seen = seen
		s.mu.Unlock()
		if r.URL.Path == "/packed" {
			w.Header().Set("Content-Encoding", "br")
		}
		w.Header().Set("X-Echo", seen)
		w.Header().Set("Trailer", "X-After")
		for _, piece := range []string{seen[:len(seen)/8], seen[len(seen)/8:], r.Header.Get("Authorization"), r.URL.RawQuery} {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
		}
		w.Header().Set("X-After", seen)
	}))
	t.Cleanup(s.Close)
	s.to, _ = authority.ParseDestination(s.Listener.Addr().String())
	return s
}

func (s *site) saw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

// guest is a client set up from the proxy's environment and trust bundle.
type guest struct {
	*testing.T
	proxy   *Proxy
	address string
	client  *http.Client
	stop    func()
}

func newGuest(t *testing.T, config Config, trusted ...*site) *guest {
	config.Roots = x509.NewCertPool()
	roots := x509.NewCertPool()
	for _, s := range trusted {
		config.Roots.AddCert(s.Certificate())
		roots.AddCert(s.Certificate())
	}
	proxy, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { proxy.Serve(listener) })
	roots.AppendCertsFromPEM(proxy.TrustBundle())
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()}), TLSClientConfig: &tls.Config{RootCAs: roots}}
	g := &guest{t, proxy, listener.Addr().String(), &http.Client{Transport: transport}, func() {
		transport.CloseIdleConnections()
		listener.Close()
		serving.Wait()
	}}
	t.Cleanup(g.stop)
	return g
}

// send puts the variable TOKEN everywhere in a request, and returns all of the reply.
func (g *guest) send(address string, adjust ...func(*http.Request)) string {
	token := g.proxy.Environment("", "")["TOKEN"]
	request, _ := http.NewRequest(http.MethodPost, address+"?key="+token, strings.NewReader(token))
	request.Header.Set("X-Key", token)
	request.SetBasicAuth("me", token)
	for _, change := range adjust {
		change(request)
	}
	reply, err := g.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.Status, reply.Header, string(body), reply.Trailer)
}

func (g *guest) expectContacts(want ...string) {
	g.Helper()
	g.stop()
	all, _ := g.proxy.Contacts()
	var got []string
	for _, c := range all {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(c.Destination, " ", c.Outcome, " ", c.Reason, " ", strings.Join(c.Secrets, ","))), " "))
		if c.Outcome == reached && len(c.Addresses) == 0 {
			g.Errorf("no address in %+v", c)
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		g.Errorf("got contacts\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOnlyGrantedDestinationsAreCarried(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		granted, other, down := newSite(t, start), newSite(t, start), newSite(t, start)
		down.Close()
		g := newGuest(t, Config{Granted: []authority.Destination{granted.to, down.to}}, newSite(t, httptest.NewTLSServer))
		for s, want := range map[*site]string{granted: "200 OK", other: "Forbidden", down: "Bad Gateway"} {
			if reply := g.send(s.URL); !strings.Contains(reply, want) {
				t.Errorf("want %s, got %s", want, reply)
			}
		}
		if other.saw() != "" {
			t.Error("the other server was reached")
		}
		g.stop()
		all, _ := g.proxy.Contacts()
		for _, c := range all {
			want := map[string]string{granted.to.String(): reached, other.to.String(): refused, down.to.String(): failed}[c.Destination]
			if len(all) != 3 || c.Outcome != want || c.Count != 1 || (c.BytesSent > 0 && c.BytesReceived > 0) != (want == reached) {
				t.Errorf("%+v, of %d", c, len(all))
			}
		}
	}
}

func TestSecretGoesOnlyToItsHostAndNeverComesBack(t *testing.T) {
	own, other := newSite(t, httptest.NewTLSServer), newSite(t, httptest.NewTLSServer)
	g := newGuest(t, Config{Granted: []authority.Destination{own.to, other.to}, Secrets: []Secret{{"TOKEN", value, own.to}}}, own)
	placeholder := g.proxy.Environment("", "")["TOKEN"]

	reply := g.send(own.URL)
	if want := strings.Repeat(value+"|", 3) + placeholder; own.saw() != want {
		t.Errorf("its host saw %q, want %q", own.saw(), want)
	}
	if !strings.Contains(reply, "X-After") || strings.Contains(reply, "s3cret") || strings.Contains(reply, "czNjcmV0") {
		t.Errorf("the guest got %s", reply)
	}
	if g.send(other.URL); strings.Count(other.saw(), placeholder) != 4 {
		t.Errorf("another host saw %q", other.saw())
	}
	g.send(own.URL + "/packed")
	g.send(own.URL, func(r *http.Request) { r.Host = "other.example" })
	g.expectContacts(own.to.String()+" reached TOKEN", other.to.String()+" reached",
		own.to.String()+" refused "+notReadable, own.to.String()+" refused "+otherName)
}

func TestSecretIsNotSentToAnImpostorOrInTheClear(t *testing.T) {
	impostor, named := newSite(t, httptest.NewTLSServer), authority.Destination{Host: "api.invalid"}
	g := newGuest(t, Config{Granted: []authority.Destination{impostor.to}, Secrets: []Secret{{"TOKEN", value, impostor.to}}})
	g.send(impostor.URL)
	g.expectContacts(impostor.to.String()+" reached", impostor.to.String()+" failed its certificate did not verify")

	// This is refused before any look-up of the name.
	g = newGuest(t, Config{Granted: []authority.Destination{named}, Secrets: []Secret{{"TOKEN", value, named}}})
	g.send("http://api.invalid")
	g.expectContacts("api.invalid:80 refused " + inTheClear)
}

func (g *guest) tunnel(to authority.Destination) net.Conn {
	conn, err := net.Dial("tcp", g.address)
	if err != nil {
		g.Fatal(err)
	}
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", to)
	if _, err := io.ReadFull(conn, make([]byte, len(established))); err != nil {
		g.Fatal(err)
	}
	return conn
}

func TestTunnelRefusesTLSForAnotherName(t *testing.T) {
	s := newSite(t, httptest.NewTLSServer)
	to := authority.Destination{Host: "localhost", Port: s.to.Port}
	g := newGuest(t, Config{Granted: []authority.Destination{to}})
	for name, carried := range map[string]bool{"localhost": true, "other.example": false} {
		conn := tls.Client(g.tunnel(to), &tls.Config{ServerName: name, InsecureSkipVerify: true})
		if err := conn.Handshake(); (err == nil) != carried {
			t.Errorf("%s: %v", name, err)
		}
		conn.Close()
	}
	g.expectContacts(to.String()+" reached", to.String()+" refused "+otherName)
}

func TestTunnelCarriesOtherProtocolsToTheLastByte(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	received := make(chan int64)
	go func() {
		conn, _ := listener.Accept()
		defer conn.Close()
		fmt.Fprintln(conn, "the server speaks first")
		n, _ := io.Copy(io.Discard, conn)
		received <- n
	}()
	to, _ := authority.ParseDestination(listener.Addr().String())
	g := newGuest(t, Config{Granted: []authority.Destination{to}})
	conn := g.tunnel(to)
	greeting, _ := bufio.NewReader(conn).ReadString('\n')
	_, _ = conn.Write(make([]byte, 1<<20))
	conn.Close()
	g.stop()
	if n := <-received; n != 1<<20 || greeting != "the server speaks first\n" {
		t.Errorf("%d bytes arrived, after %q", n, greeting)
	}
}

func TestRefusalsAreBounded(t *testing.T) {
	granted := newSite(t, httptest.NewServer)
	g := newGuest(t, Config{Granted: []authority.Destination{granted.to}})
	for i := range mostRefusals + 5 {
		g.send(fmt.Sprintf("http://host%d.invalid", i))
	}
	g.send(granted.URL)
	if all, omitted := g.proxy.Contacts(); omitted != 5 || all[len(all)-1].Outcome != reached {
		t.Errorf("%d listed, %d omitted", len(all), omitted)
	}
}
