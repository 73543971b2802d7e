package egress

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
)

func TestAddressRule(t *testing.T) {
	name := authority.Destination{Host: "api.example.com", Port: 443}
	for _, public := range strings.Fields("93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822") {
		if !mayDial(nil, name, netip.MustParseAddr(public)) {
			t.Errorf("%s is refused", public)
		}
	}
	for _, inside := range strings.Fields(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254
		100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1
		::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1`) {
		address := netip.MustParseAddr(inside)
		literal := authority.Destination{Host: address.Unmap().String(), Port: 443}
		if mayDial([]authority.Destination{name, {Host: literal.Host, Port: 22}}, name, address) {
			t.Errorf("a name may lead to %s", inside)
		}
		if !mayDial([]authority.Destination{name, literal}, name, address) {
			t.Errorf("%s is refused though it is named", inside)
		}
	}
	local := authority.Destination{Host: "localhost", Port: 80}
	if !mayDial(nil, local, netip.MustParseAddr("::1")) || mayDial(nil, local, netip.MustParseAddr("10.0.0.1")) {
		t.Error("localhost is loopback, and nothing else")
	}
}
