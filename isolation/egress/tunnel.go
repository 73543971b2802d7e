package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/capbroker/capbroker/authority"
)

const (
	established = "HTTP/1.1 200 Connection established\r\n\r\n"
	// tlsHandshake is the first byte of a TLS connection.
	tlsHandshake = 0x16
)

// connect carries any protocol unread, unless the destination has a secret.
func (p *Proxy) connect(w http.ResponseWriter, to authority.Destination) {
	var upstream net.Conn
	if len(p.secretsFor(to)) == 0 {
		var err error
		if upstream, err = p.dial(to.String()); err != nil {
			p.reject(w, to.String(), err)
			return
		}
		defer upstream.Close()
	}
	guest, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(p.life, func() { _ = guest.Close() })()
	// The server's own reader would end the request's context with the stream.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	reader := bufio.NewReader(io.MultiReader(bytes.NewReader(early), guest))
	if upstream == nil {
		_, _ = io.WriteString(guest, established)
		p.intercept(guest, reader, to)
		return
	}
	defer guest.Close()

	p.uploads.RLock()
	_, _ = io.WriteString(guest, established)
	go func() {
		defer p.uploads.RUnlock()
		p.upload(upstream.(countedConn), reader, to)
	}()
	_, _ = io.Copy(guest, upstream)
}

// upload refuses TLS for another name, since one address can serve many sites.
func (p *Proxy) upload(upstream countedConn, guest *bufio.Reader, to authority.Destination) {
	var hello bytes.Buffer
	if startsTLS(guest) {
		name, ok := serverName(io.TeeReader(guest, &hello))
		named, _ := authority.ParseDestination(name)
		// Who granted an address granted whatever is served there.
		if !ok || name != "" && named.Host != to.Host && net.ParseIP(to.Host) == nil {
			p.contacts.count(to.String(), refused, otherName)
			_ = upstream.Close()
			return
		}
	}
	_, _ = io.Copy(upstream, io.MultiReader(&hello, guest))
	upstream.closeWrite()
}

func startsTLS(guest *bufio.Reader) bool {
	first, err := guest.Peek(1)
	return err == nil && first[0] == tlsHandshake
}

func serverName(hello io.Reader) (name string, ok bool) {
	config := &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		name, ok = info.ServerName, true
		return nil, errors.ErrUnsupported
	}}
	_ = tls.Server(splicedConn{reader: hello, writer: io.Discard}, config).Handshake()
	return name, ok
}

// splicedConn is a connection with its streams replaced.
type splicedConn struct {
	net.Conn
	reader io.Reader
	writer io.Writer
}

func (c splicedConn) Read(p []byte) (int, error)  { return c.reader.Read(p) }
func (c splicedConn) Write(p []byte) (int, error) { return c.writer.Write(p) }

// tunnelled is a guest's connection to a destination whose requests the proxy reads.
type tunnelled struct {
	net.Conn
	to     authority.Destination
	scheme string
}

type tunnelKey struct{}

func rememberTunnel(ctx context.Context, conn net.Conn) context.Context {
	if inside, ok := conn.(tunnelled); ok {
		return context.WithValue(ctx, tunnelKey{}, inside)
	}
	return ctx
}

// intercept answers as the destination, and hands the connection to the server.
func (p *Proxy) intercept(guest net.Conn, buffered *bufio.Reader, to authority.Destination) {
	inside := tunnelled{splicedConn{guest, buffered, guest}, to, "http"}
	if startsTLS(buffered) {
		inside.Conn, inside.scheme = tls.Server(inside.Conn, p.issuer.serverConfig), "https"
	}
	one := &oneConn{conn: inside}
	if _ = p.server.Serve(one); one.conn != nil {
		_ = guest.Close()
	}
}

// oneConn is a listener of a connection that is already open.
type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return &net.TCPAddr{} }
