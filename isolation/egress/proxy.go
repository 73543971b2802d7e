package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
)

// Config is one run's network grants.
type Config struct {
	Granted []authority.Destination
	Secrets []Secret
	// Roots verifies the servers that the proxy itself speaks TLS to. The
	// default is the system's.
	Roots *x509.CertPool
	// MoreRoots are PEM certificates that the guest trusts too, as does the proxy if Roots is nil.
	MoreRoots []byte
	// Upstream, if set, chooses another proxy to connect through, as http.Transport's Proxy does.
	Upstream func(*http.Request) (*url.URL, error)
	// ByAddress gives Upstream only addresses that pass the rules for a direct
	// connection. Without it, Upstream resolves names, and so decides where they lead.
	ByAddress bool
}

// Proxy serves one run.
type Proxy struct {
	granted   []authority.Destination
	secrets   []placed
	issuer    *issuer
	moreRoots []byte
	upstream  func(*http.Request) (*url.URL, error)
	byAddress bool
	lookup    func(ctx context.Context, network, host string) ([]netip.Addr, error)
	contacts  contacts
	server    *http.Server
	transport *http.Transport

	// life ends with the run, and takes every connection along.
	life context.Context
	end  context.CancelFunc
	// uploads is held for reading while a tunnel has bytes of the guest's to deliver.
	uploads sync.RWMutex
}

const (
	mostConnections = 256
	dialTimeout     = 30 * time.Second
	// lastUploads is how long bytes that a guest sent before it ended may take to leave.
	lastUploads = 2 * time.Second
)

// The reasons for a refusal.
const (
	notGranted    = "not granted"
	notPublic     = "the name resolves to an address that is not public, and is not itself granted"
	otherName     = "the request is for another host"
	inTheClear    = "a secret is sent only over TLS, or to loopback"
	notPlainProxy = "the upstream proxy is not an http:// one"
	notReadable   = "the reply cannot be checked for secrets"
)

type refusal string

func (r refusal) Error() string { return string(r) }

// New makes a proxy. It contacts nothing.
func New(config Config) (*Proxy, error) {
	p := &Proxy{granted: config.Granted, secrets: place(config.Secrets), moreRoots: config.MoreRoots, upstream: config.Upstream}
	p.byAddress, p.lookup = config.ByAddress, net.DefaultResolver.LookupNetIP
	if config.Roots == nil && len(p.moreRoots) > 0 && len(p.secrets) > 0 {
		config.Roots = x509.NewCertPool()
		config.Roots.AppendCertsFromPEM(p.TrustBundle())
	}
	if len(p.secrets) > 0 {
		var err error
		if p.issuer, err = newIssuer(config.Secrets); err != nil {
			return nil, err
		}
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.transport = &http.Transport{
		DialContext:     func(_ context.Context, _, address string) (net.Conn, error) { return p.dial(address) },
		TLSClientConfig: &tls.Config{RootCAs: config.Roots}, TLSHandshakeTimeout: dialTimeout,
		// The guest's own choice of encoding passes through.
		DisableCompression: true,
	}
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.handle), ConnContext: rememberTunnel, MaxHeaderBytes: 128 << 10, ErrorLog: silence(),
		BaseContext: func(net.Listener) context.Context { return p.life },
	}
	return p, nil
}

func silence() *log.Logger { return log.New(io.Discard, "", 0) }

// Serve answers the guest until the listener is closed, then ends every connection.
func (p *Proxy) Serve(listener net.Listener) {
	_ = p.server.Serve(netutil.LimitListener(listener, mostConnections))
	giveUp := time.AfterFunc(lastUploads, p.end)
	defer giveUp.Stop()
	p.uploads.Lock()
	defer p.uploads.Unlock()
	p.end()
	_ = p.server.Close()
}

// Contacts lists what the guest tried to reach, and counts attempts on further
// destinations that were not granted.
func (p *Proxy) Contacts() (all []observe.Contact, omitted int) { return p.contacts.list() }

// Environment points the usual clients at the proxy and the trust bundle, and
// holds each secret's placeholder.
func (p *Proxy) Environment(proxyAddress, trustBundlePath string) map[string]string {
	env := map[string]string{"NO_PROXY": "", "no_proxy": "", "NODE_USE_ENV_PROXY": "1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env[name] = "http://" + proxyAddress
	}
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
		if trustBundlePath != "" {
			env[name] = trustBundlePath
		}
	}
	for _, secret := range p.secrets {
		env[secret.Name] = secret.placeholder
	}
	return env
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if inside, ok := r.Context().Value(tunnelKey{}).(tunnelled); ok {
		if asked, err := destination(r.Host, inside.scheme); err != nil || asked.Host != inside.to.Host || r.Method == http.MethodConnect {
			p.reject(w, inside.to.String(), refusal(otherName))
			return
		}
		p.forward(w, r, inside.scheme, inside.to)
		return
	}
	to, err := destination(r.URL.Host, r.URL.Scheme)
	switch {
	case err != nil:
		p.reject(w, "(malformed)", refusal(notGranted))
	case !covered(p.granted, to):
		p.reject(w, to.String(), refusal(notGranted))
	case r.Method == http.MethodConnect:
		p.connect(w, to)
	default:
		p.forward(w, r, r.URL.Scheme, to)
	}
}

func destination(host, scheme string) (authority.Destination, error) {
	to, err := authority.ParseDestination(host)
	port, known := map[string]uint16{"http": 80, "https": 443, "": 443}[scheme]
	if to.Port == 0 {
		to.Port = port
	}
	if !known {
		err = errors.ErrUnsupported
	}
	return to, err
}

// dial is the only place that opens a connection. It checks the grant again.
func (p *Proxy) dial(address string) (net.Conn, error) {
	to, err := authority.ParseDestination(address)
	if err != nil || !covered(p.granted, to) {
		return nil, refusal(notGranted)
	}
	var conn net.Conn
	var peer string
	via, err := p.upstreamFor(to)
	switch {
	case err != nil:
	case via == nil:
		conn, err = p.dialDirectly(to, to)
	case p.byAddress:
		conn, peer, err = p.dialChecked(via, to)
	default:
		conn, err = dialThrough(p.life, via, to)
	}
	if err != nil {
		return nil, err
	}
	tally := func(change func(*observe.Contact)) { p.contacts.update(to.String(), reached, "", change) }
	tally(func(contact *observe.Contact) {
		contact.Count++
		contact.Addresses = including(contact.Addresses, cmp.Or(peer, conn.RemoteAddr().String()))
	})
	return countedConn{conn, tally, context.AfterFunc(p.life, func() { _ = conn.Close() })}, nil
}

// dialDirectly checks each address as the kernel is about to be given it.
func (p *Proxy) dialDirectly(granted, at authority.Destination) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		if peer, err := netip.ParseAddrPort(resolved); err != nil || !mayDial(p.granted, granted, peer.Addr()) {
			return refusal(notPublic)
		}
		return nil
	}}
	return dialer.DialContext(p.life, "tcp", at.String())
}

// reject records why a destination was not reached, and tells the guest. Neither
// gets the error's own text, which can quote a request or the host's resolver.
func (p *Proxy) reject(w http.ResponseWriter, destination string, err error) {
	outcome, status, reason := failed, http.StatusBadGateway, "the connection broke"
	if why, ok := errors.AsType[refusal](err); ok {
		outcome, status, reason = refused, http.StatusForbidden, string(why)
	} else if why, ok := errors.AsType[failure](err); ok {
		reason = string(why)
	} else if errors.As(err, new(*net.DNSError)) {
		reason = "the name did not resolve"
	} else if errors.As(err, new(*tls.CertificateVerificationError)) {
		reason = "its certificate did not verify"
	} else if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		reason = "it did not accept the connection"
	}
	p.contacts.count(destination, outcome, reason)
	http.Error(w, fmt.Sprintf("cap: %s %s: %s", destination, outcome, reason), status)
}
