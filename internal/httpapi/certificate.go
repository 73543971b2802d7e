package httpapi

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
)

// certificate is the last good pair that two files have held.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger
	pair              atomic.Pointer[tls.Certificate]

	reading sync.Mutex
	// The files are compared by content: a time can stay the same across two writes.
	certPEM, keyPEM []byte
	complaint       string
}

func loadCertificate(config Config) (*certificate, error) {
	c := &certificate{certFile: config.CertFile, keyFile: config.KeyFile, log: config.Log}
	_, err := c.load()
	return c, err
}

// forHandshake never fails, since a renewal writes its two files one after the other.
func (c *certificate) forHandshake(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if isPipe(c.certFile) || isPipe(c.keyFile) {
		return c.pair.Load(), nil
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	switch renewed, err := c.load(); {
	case err == nil:
		c.complaint = ""
		if renewed {
			c.log.Info("renewed the TLS certificate", "notAfter", c.pair.Load().Leaf.NotAfter)
		}
	case err.Error() != c.complaint:
		c.complaint = err.Error()
		c.log.Warn("keeping the earlier TLS certificate", "error", err)
	}
	return c.pair.Load(), nil
}

// isPipe is true of what can be read only once, as a shell's <(…) can.
func isPipe(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.Mode().IsRegular()
}

func (c *certificate) load() (changed bool, _ error) {
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, err
	}
	if c.pair.Load() != nil {
		if bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
			return false, nil
		}
		// The library would take the leaf, and drop the rest of its chain without a word.
		if endsInsideBlock(certPEM) {
			return false, errors.New(c.certFile + " ends in the middle of a certificate")
		}
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, err
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	c.pair.Store(&pair)
	return true, nil
}

func endsInsideBlock(text []byte) bool {
	block, rest := pem.Decode(text)
	for block != nil {
		block, rest = pem.Decode(rest)
	}
	return bytes.Contains(rest, []byte("-----BEGIN"))
}

func (c *certificate) covers(host string) bool { return c.pair.Load().Leaf.VerifyHostname(host) == nil }
