package main

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/wire"
)

// listen passes each connection to the port on to the broker.
func (g *guest) listen(port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), unix.Listen(fd, unix.SOMAXCONN))
	}
	var listener *end
	if err == nil {
		listener, err = newEnd(fd)
	}
	if err != nil {
		return fmt.Errorf("open the proxy's port: %w", err)
	}
	go func() {
		for places := make(chan struct{}, wire.MostConnections); ; {
			places <- struct{}{}
			conn, err := accept(listener)
			if err != nil {
				time.Sleep(10 * time.Millisecond)
				<-places
				continue
			}
			go func() {
				wire.Join(conn, g.mux.Connect())
				<-places
			}()
		}
	}()
	return nil
}

func accept(listener *end) (*end, error) {
	fd, err := when(listener.conn.Read, func(fd int) (int, error) {
		conn, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
		return conn, err
	})
	if err != nil {
		return nil, err
	}
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	return newEnd(fd)
}

// loopbackSocket can reach nothing beyond the network namespace, whatever its
// routes. To bind it to another device takes CAP_NET_RAW. That is not so of IPv6,
// where a bind to a link-local address replaces the device.
func loopbackSocket(flags int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, unix.IPPROTO_TCP)
	if err != nil {
		return -1, err
	}
	if err := unix.BindToDevice(fd, "lo"); err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// tryLoopbackSocket proves that this kernel binds a socket, and for good.
func tryLoopbackSocket() error {
	fd, err := loopbackSocket(0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if unix.BindToDevice(fd, "") == nil {
		return errors.New("a socket can be unbound from the loopback device")
	}
	return nil
}

// The kernel's seccomp_notif, seccomp_notif_addfd and seccomp_notif_resp.
type (
	question struct {
		id   uint64
		_    [3]uint64
		args [6]uint64
	}
	gift struct {
		id                       uint64
		_, fd, _, flagsOfItsCopy uint32
	}
	response struct {
		id    uint64
		value int64
		errno int32
		_     uint32
	}
)

// supplySockets answers the guest's calls of socket. Their arguments are plain
// numbers, so it cannot change them once they are judged.
func supplySockets(listener uintptr) {
	ioctl := func(request uintptr, argument unsafe.Pointer) (int, error) {
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, request, uintptr(argument))
		if errno != 0 {
			return 0, errno
		}
		return int(n), nil
	}
	for {
		var asked question
		if _, err := ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&asked)); err != nil {
			continue // the caller was interrupted or killed
		}
		flags, theirs := int(uint32(asked.args[1])), 0
		ours, err := loopbackSocket(flags & unix.SOCK_NONBLOCK)
		if err == nil {
			given := gift{id: asked.id, fd: uint32(ours), flagsOfItsCopy: uint32(flags & unix.SOCK_CLOEXEC)}
			theirs, err = ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&given))
			_ = unix.Close(ours)
		}
		errno, _ := errors.AsType[unix.Errno](err)
		_, _ = ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: asked.id, value: int64(theirs), errno: -int32(errno)}))
	}
}
