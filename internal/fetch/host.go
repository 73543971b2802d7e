package fetch

import (
	"net/netip"
	"net/url"
	"strings"
)

// CanonicalHost gives the one spelling of the HOST[:PORT] of an HTTPS server,
// so that another spelling does not get round a rule that names it.
func CanonicalHost(host string) string {
	parts := url.URL{Host: strings.ToLower(host)}
	name := strings.TrimSuffix(parts.Hostname(), ".")
	if address, err := netip.ParseAddr(name); err == nil {
		name = address.Unmap().String()
	}
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	if port := strings.TrimLeft(parts.Port(), "0"); port != "" && port != "443" {
		return name + ":" + port
	}
	return name
}
