package egress

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"github.com/capbroker/capbroker/authority"
)

// failure is a reason that is safe to show to a guest and to record.
type failure string

func (f failure) Error() string { return string(f) }

const (
	unresolvedHere = "the name did not resolve on the host, and its proxy is given only addresses that cap has checked"
	proxyIsDown    = "the host's proxy did not accept the connection"
	askByAddress   = "; cap asks it by address, with CONNECT: allow that there, or list the host in NO_PROXY"
)

// dialChecked keeps the address rules behind a proxy, by never letting it resolve a
// name. An address that is not public was granted as this machine sees it, and is
// dialled directly.
func (p *Proxy) dialChecked(via *url.URL, to authority.Destination) (net.Conn, string, error) {
	addresses, err := p.lookup(p.life, "ip", to.Host)
	if err != nil {
		return nil, "", failure(unresolvedHere)
	}
	// Many proxies have no IPv6.
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	var first error
	for _, address := range addresses {
		if address = address.Unmap(); !mayDial(p.granted, to, address) {
			continue
		}
		at := authority.Destination{Host: address.String(), Port: to.Port}
		var conn net.Conn
		if isPublic(address) {
			conn, err = dialThrough(p.life, via, at)
		} else {
			conn, err = p.dialDirectly(to, at)
		}
		if err == nil {
			return conn, at.String(), nil
		}
		if why, ok := errors.AsType[refusal](err); ok {
			err = why + askByAddress
		}
		first = cmp.Or(first, err)
	}
	return nil, "", cmp.Or[error](first, refusal(notPublic))
}
