package linux

import (
	"math/bits"
	"net"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
)

// openProxyPort has the guest's process listen in its own network namespace and
// hand the socket to the broker. The namespace still has no route.
func (p *plan) openProxyPort() error {
	if p.job.Proxy == nil {
		return nil
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	p.handover = os.NewFile(uintptr(ends[0]), "handover")
	p.opened = append(p.opened, os.NewFile(uintptr(ends[1]), "handover"))

	at := netip.MustParseAddrPort(isolation.ProxyAddress)
	address := &unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: at.Addr().As4(), Port: bits.ReverseBytes16(at.Port())}
	rights := unix.UnixRights(0)
	message := &unix.Msghdr{Control: &rights[0], Controllen: uint64(len(rights))}

	const stage = "open the proxy's port"
	socket := p.Call(stage, unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM)
	socket.CopyTo((*int32)(unsafe.Pointer(&rights[unix.CmsgLen(0)])))
	p.Call(stage, unix.SYS_BIND, socket, address, unix.SizeofSockaddrInet4)
	p.Call(stage, unix.SYS_LISTEN, socket, unix.SOMAXCONN)
	p.Call(stage, unix.SYS_SENDMSG, ends[1], message, unix.MSG_NOSIGNAL)
	p.applied(observe.Network, "a network namespace whose only way out is the broker's proxy", 0)
	return nil
}

// serveProxy starts the job's proxy, if it has one, and returns what stops it.
// If the socket never comes, the set-up has failed and the sandbox will say why.
func (p *plan) serveProxy() (stop func()) {
	if p.handover == nil {
		return func() {}
	}
	// With the broker's copy of the guest's end closed, a failed set-up ends the wait.
	p.closeOpened()
	listener := receiveListener(p.handover)
	if listener == nil {
		return func() {}
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		p.job.Proxy(listener)
	}()
	return func() {
		_ = listener.Close()
		<-served
	}
}

func receiveListener(handover *os.File) net.Listener {
	conn, err := net.FileConn(handover)
	if err != nil {
		return nil
	}
	defer conn.Close()
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, _ := conn.(*net.UnixConn).ReadMsgUnix(nil, control)
	messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)])
	if len(messages) == 0 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil
	}
	socket := os.NewFile(uintptr(fds[0]), "proxy")
	defer socket.Close()
	listener, _ := net.FileListener(socket)
	return listener
}
