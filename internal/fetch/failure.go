package fetch

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/capbroker/capbroker/fault"
)

// Do sends req. Any outcome but a 2xx status is a *fault.Error, and so is a
// failure to read the body.
func Do(client *http.Client, req *http.Request) (*http.Response, error) {
	resp, err := client.Do(req)
	if err != nil {
		return nil, Failure(req.URL, err)
	}
	if resp.StatusCode/100 != 2 {
		_ = resp.Body.Close()
		return nil, StatusFailure(req.URL, resp.StatusCode)
	}
	resp.Body = describedBody{resp.Body, req.URL}
	return resp, nil
}

type describedBody struct {
	io.ReadCloser
	url *url.URL
}

func (b describedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = Failure(b.url, err)
	}
	return n, err
}

// Redact gives u without the parts that may hold a credential.
func Redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// Failure describes a request to u that got no answer, or only part of one.
func Failure(u *url.URL, err error) *fault.Error {
	// Each url.Error quotes a whole URL.
	for quoted := (*url.Error)(nil); errors.As(err, &quoted); {
		err = quoted.Err
	}
	failure := fault.New(fault.Unavailable, "%s: %w", Redact(u), err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failure.WithHint("if the server has a private CA, name its certificate in SSL_CERT_FILE")
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() || errors.Is(err, errStalled) {
		return failure.WithHint("check the network and any proxy; for a server that is only slow, raise %s", stallVariable)
	}
	return failure.WithHint("check the address, the network and any proxy, then try again")
}

// StatusFailure describes an answer from u that is not a success.
func StatusFailure(u *url.URL, status int) *fault.Error {
	code, hint := fault.Unavailable, "try again later"
	switch status {
	case http.StatusNotFound, http.StatusGone:
		code, hint = fault.NotFound, "check the spelling of the name and version"
	case http.StatusUnauthorized, http.StatusForbidden:
		code, hint = fault.Unauthorized, "check your credentials for "+u.Host
	case http.StatusProxyAuthRequired:
		code, hint = fault.Unauthorized, "check your credentials for the proxy"
	case http.StatusTooManyRequests:
		hint = "the server limits your rate: wait, log in or use a mirror"
	}
	return fault.New(code, "%s: %d %s", Redact(u), status, http.StatusText(status)).WithHint("%s", hint)
}
