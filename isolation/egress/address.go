package egress

import (
	"net/netip"
	"slices"

	"github.com/capbroker/capbroker/authority"
)

// mayDial judges the address that a granted name really resolved to. One that is
// not public must itself be granted, so a name cannot be pointed at the inside.
func mayDial(granted []authority.Destination, to authority.Destination, address netip.Addr) bool {
	address = address.Unmap()
	literal := authority.Destination{Host: address.String(), Port: to.Port}
	return isPublic(address) || to.Host == "localhost" && address.IsLoopback() || covered(granted, literal)
}

func covered(granted []authority.Destination, to authority.Destination) bool {
	return slices.ContainsFunc(granted, func(d authority.Destination) bool { return d.Covers(to) })
}

func isPublic(address netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if within("64:ff9b::/96") {
		// NAT64 carries an IPv4 address.
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() || address.Is6() && !within("2000::/3") {
		return false
	}
	return !slices.ContainsFunc([]string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"168.63.129.16/32",       // Azure's host services
		"2001::/32", "2002::/16", // Teredo and 6to4, which tunnel to any IPv4 address
	}, within)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
