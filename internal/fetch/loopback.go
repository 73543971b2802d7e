package fetch

import "net/netip"

// IsLoopback reports whether a host is this machine, which plain HTTP may reach.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
