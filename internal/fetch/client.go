package fetch

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
)

const (
	dialTimeout   = 10 * time.Second
	stallTimeout  = "30s"
	stallVariable = "CAP_STALL_TIMEOUT"
	firstBackoff  = 100 * time.Millisecond
	idlePerHost   = 32
)

// Options says how to reach servers. The zero value suits the public internet.
type Options struct {
	// CAFile holds PEM certificates to trust besides the system's.
	CAFile string
	// ClientCert holds a PEM certificate and its private key.
	ClientCert string
	// Proxy is [SCHEME://][USER:PASSWORD@]HOST:PORT. It replaces HTTPS_PROXY,
	// HTTP_PROXY and NO_PROXY.
	Proxy string
}

// NewClient returns a client that retries a busy server, gives up on a silent
// one, never follows a redirect from HTTPS to HTTP, and sends credentials only
// to the origin that they were given for. It has no overall deadline, since a
// large download may take any time while it makes progress.
func NewClient(opts Options) (*http.Client, error) {
	stall, err := time.ParseDuration(cmp.Or(strings.TrimSpace(os.Getenv(stallVariable)), stallTimeout))
	if err != nil || stall <= 0 {
		return nil, fault.New(fault.Usage, "%s is not a positive duration", stallVariable).WithHint("write it as 90s or 5m")
	}
	return newClient(opts, stall, firstBackoff)
}

func newClient(opts Options, stall, backoff time.Duration) (*http.Client, error) {
	proxy, err := opts.proxy()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := opts.tlsConfig()
	if err != nil {
		return nil, err
	}
	connections := &http.Transport{
		Proxy:                 proxy,
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   dialTimeout,
		ResponseHeaderTimeout: stall,
		ForceAttemptHTTP2:     true,
		MaxIdleConnsPerHost:   idlePerHost,
		IdleConnTimeout:       time.Minute,
	}
	return &http.Client{
		Transport:     noDowngrade{retrying(stallGuard{connections, stall}, backoff)},
		CheckRedirect: checkRedirect,
	}, nil
}

func (o Options) proxy() (func(*http.Request) (*url.URL, error), error) {
	if o.Proxy == "" {
		return http.ProxyFromEnvironment, nil
	}
	address := o.Proxy
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Host == "" {
		// The setting is not quoted, as it may hold a password.
		return nil, fault.New(fault.Usage, "the proxy setting is not a URL").
			WithHint("write it as http://[USER:PASSWORD@]HOST:PORT")
	}
	return http.ProxyURL(proxy), nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if o.CAFile != "" {
		certificates, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fault.New(fault.Usage, "read the CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fault.New(fault.Internal, "read the system's CA certificates: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fault.New(fault.Usage, "the CA file %s holds no PEM certificate", o.CAFile).
				WithHint("convert a DER file with: openssl x509 -inform der -in FILE")
		}
	}
	if o.ClientCert != "" {
		pair, err := tls.LoadX509KeyPair(o.ClientCert, o.ClientCert)
		if err != nil {
			return nil, fault.New(fault.Usage, "read the client certificate %s: %w", o.ClientCert, err).
				WithHint("put the certificate and its unencrypted key in one PEM file")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
