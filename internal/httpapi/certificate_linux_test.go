package httpapi

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/internal/errtest"
)

func selfSigned(t *testing.T, name string) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	encode := func(kind string, der []byte, err error) string {
		errtest.Check(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return encode("CERTIFICATE", certDER, certErr), encode("PRIVATE KEY", keyDER, keyErr)
}

// answersAs makes a new connection, which trusts only cert.
func (s *served) answersAs(cert, name, notName string) {
	s.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(cert))
	s.bot.HTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: name}}}
	s.raw(200, s.bot, "POST /v1/receipts", "{}", "Host: "+name)
	s.raw(403, s.bot, "POST /v1/receipts", "{}", "Host: "+notName)
}

func TestARenewedCertificateIsTakenOnceItIsWhole(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) { errtest.Check(t, os.WriteFile(dir+name, []byte(text), 0o600)) }
	oldCert, oldKey := selfSigned(t, "old.test")
	newCert, newKey := selfSigned(t, "new.test")
	put("/cert", oldCert)
	put("/key", oldKey)
	s := serve(t, Config{CertFile: dir + "/cert", KeyFile: dir + "/key"})
	s.answersAs(oldCert, "old.test", "new.test")

	s.ok(os.Remove(dir + "/cert"))
	s.answersAs(oldCert, "old.test", "new.test")
	for _, files := range [][2]string{{newCert, oldKey}, {newCert + oldCert[:100], newKey}} {
		put("/cert", files[0])
		put("/key", files[1])
		s.answersAs(oldCert, "old.test", "new.test")
	}
	put("/cert", newCert)
	s.answersAs(newCert, "new.test", "old.test")
	if log := s.stop(); strings.Count(log, "keeping the earlier") != 3 || strings.Count(log, "renewed") != 1 {
		t.Errorf("each change is not logged once:\n%s", log)
	}
}

func TestAKeyFromAPipeIsReadOnce(t *testing.T) {
	cert, key := selfSigned(t, "a.test")
	file := t.TempDir() + "/cert"
	errtest.Check(t, os.WriteFile(file, []byte(cert), 0o600))
	r, w, err := os.Pipe()
	errtest.Check(t, err)
	defer r.Close()
	_, err = w.WriteString(key)
	errtest.Check(t, err)
	errtest.Check(t, w.Close())
	s := serve(t, Config{CertFile: file, KeyFile: fmt.Sprint("/dev/fd/", r.Fd())})
	s.answersAs(cert, "a.test", "b.test")
	if log := s.stop(); strings.Contains(log, "TLS") {
		t.Error(log)
	}
}
