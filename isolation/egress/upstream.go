package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/capbroker/capbroker/authority"
)

// upstreamFor gives the proxy that leads to a destination, if one does.
func (p *Proxy) upstreamFor(to authority.Destination) (*url.URL, error) {
	if p.upstream == nil {
		return nil, nil
	}
	target := &url.URL{Scheme: "https", Host: to.String()}
	if to.Port == 80 {
		target.Scheme = "http"
	}
	return p.upstream(&http.Request{URL: target})
}

// staysLocal reports whether bytes for a destination cross no network.
func (p *Proxy) staysLocal(to authority.Destination) bool {
	via, err := p.upstreamFor(to)
	return isLoopback(to.Host) && err == nil && (via == nil || isLoopback(via.Hostname()))
}

// dialThrough opens a tunnel.
func dialThrough(ctx context.Context, proxy *url.URL, to authority.Destination) (net.Conn, error) {
	if proxy.Scheme != "http" {
		return nil, refusal(notPlainProxy)
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	if err != nil {
		return nil, failure(proxyIsDown)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	var reply *http.Response
	if err = request.Write(conn); err == nil {
		reply, err = http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, 64<<10)}), request) //nolint:bodyclose // the body is the tunnel
	}
	if err == nil && reply.StatusCode != http.StatusOK {
		err = refusal(fmt.Sprintf("the upstream proxy answered %d", reply.StatusCode))
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

// byteByByte keeps a buffer from reading past a reply, into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }

// Inside lists the addresses of a private network that these names now resolve to,
// each of which needs a grant of its own. Link-local ones are never among them.
func Inside(ctx context.Context, granted []authority.Destination) (inside []authority.Destination) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for _, to := range granted {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", to.Host) // only a proxy may know the name
		inside = append(inside, lacking(granted, to, addresses)...)
	}
	return inside
}

func lacking(granted []authority.Destination, to authority.Destination, addresses []netip.Addr) (lacks []authority.Destination) {
	for _, address := range addresses {
		address = address.Unmap()
		dialable := !slices.ContainsFunc(to.Ports(), func(port uint16) bool {
			return !mayDial(granted, authority.Destination{Host: to.Host, Port: port}, address)
		})
		if !dialable && isPrivate(address) {
			lacks = append(lacks, authority.Destination{Host: address.String(), Port: to.Port})
		}
	}
	return lacks
}

// isPrivate leaves out the addresses at which clouds serve a machine's credentials.
func isPrivate(address netip.Addr) bool {
	shared := netip.MustParsePrefix("100.64.0.0/10").Contains(address)
	return (address.IsPrivate() || shared) && !slices.Contains([]string{"100.100.100.200", "fd00:ec2::254"}, address.String())
}
