package authority

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Destination is a host that a guest may reach. As text it is HOST[:PORT].
type Destination struct {
	// Host is a name in lower case, or an address.
	Host string
	// Port is 0 for the web's two, 80 and 443.
	Port uint16
}

// ParseDestination reads HOST, HOST:PORT, an IPv6 address, or [ADDRESS]:PORT.
func ParseDestination(text string) (Destination, error) {
	var d Destination
	host := strings.ToLower(strings.TrimSpace(text))
	valid := true
	if name, port, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		host, d.Port, valid = name, uint16(number), err == nil && number > 0
	}
	if address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")); err == nil {
		d.Host, valid = address.Unmap().String(), valid && address.Zone() == ""
	} else {
		d.Host = strings.TrimSuffix(host, ".")
		valid = valid && isHostName(d.Host)
	}
	if !valid {
		return Destination{}, fault.New(fault.Usage, "%q is not HOST or HOST:PORT", text).
			WithHint("name one host in ASCII, with no scheme, path or wildcard, as in api.example.com or 127.0.0.1:8080")
	}
	return d, nil
}

// isHostName refuses a numeric last label, which resolvers read as an address.
func isHostName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, letters+"0123456789-_") != "" {
			return false
		}
	}
	last := labels[len(labels)-1]
	return len(name) <= 253 && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// Ports lists the ports that d allows.
func (d Destination) Ports() []uint16 {
	if d.Port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{d.Port}
}

// Covers reports whether d allows a connection to other, which has a port.
func (d Destination) Covers(other Destination) bool {
	return d.Host == other.Host && slices.Contains(d.Ports(), other.Port)
}

func (d Destination) String() string {
	if d.Port == 0 {
		return d.Host
	}
	return net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port)))
}

// MarshalText gives HOST[:PORT].
func (d Destination) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads HOST[:PORT].
func (d *Destination) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDestination(string(text))
	return err
}
