package simple

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/wheel"
)

const (
	maxPage  = 64 << 20
	maxLinks = 250_000
	maxToken = 1 << 20
	maxWheel = 16 << 30

	accept = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
)

// Client searches indexes in order.
type Client struct {
	HTTP *http.Client
	// Indexes may hold credentials, which go to that index's origin only.
	Indexes []*url.URL
	// Logins are credentials by host name, for HTTPS requests that have no others.
	Logins map[string]*url.Userinfo
}

// Files lists a project's wheels on the first index that has the project. Any
// failure but "not found" ends the search, so that a private name never falls
// through to a public index.
func (c *Client) Files(ctx context.Context, project string) ([]File, error) {
	var hosts []string
	for _, index := range c.Indexes {
		page := index.JoinPath(project + "/")
		page.User = nil                                      // links are resolved against it
		page.Path = "/" + strings.TrimPrefix(page.Path, "/") // an index may be a bare host
		req := c.request(ctx, http.MethodGet, page)
		req.Header.Set("Accept", accept)
		resp, err := fetch.Do(c.HTTP, req)
		if fault.Is(err, fault.NotFound) {
			hosts = append(hosts, index.Host)
			continue
		}
		if err != nil {
			return nil, err
		}
		return readPage(resp, project)
	}
	return nil, fault.New(fault.NotFound, "there is no project %s on %s", project, strings.Join(hosts, " or ")).
		WithHint("check the name, which may differ from the one imported, and the index's URL, which often ends in /simple")
}

func readPage(resp *http.Response, project string) ([]File, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(fetch.Limit(resp.Body, maxPage, "the index's page for "+project))
	if err != nil {
		return nil, err
	}
	address, parse := resp.Request.URL, parseHTML
	if strings.Contains(strings.ToLower(resp.Header.Get("Content-Type")), "json") {
		parse = parseJSON
	}
	page, err := parse(body)
	if err == nil && page.base != "" {
		address, err = address.Parse(page.base)
	}
	switch host := resp.Request.URL.Host; {
	case fault.Is(err, fault.TooLarge):
		return nil, fmt.Errorf("the page for %s on %s: %w", project, host, err)
	case err != nil:
		return nil, fault.New(fault.Unavailable, "cannot read the page for %s on %s: %w", project, host, err).
			WithHint("check that the index's URL is that of a simple repository API")
	case page.Project.Status == "quarantined":
		return nil, fault.New(fault.NotFound, "%s has quarantined %s: %.200q", host, project, cmp.Or(page.Project.Reason, "it may be unsafe")).
			WithHint("use another project until the index has cleared this one")
	case len(page.Links) == 0:
		return nil, fault.New(fault.NotFound, "%s lists no files for %s", host, project).
			WithHint("check the name, and the index's URL, which often ends in /simple")
	}
	return page.wheels(project, address), nil
}

// Download starts to read a wheel. The size is -1 if it is unknown.
func (c *Client) Download(ctx context.Context, f File) (body io.ReadCloser, size int64, err error) {
	address, err := f.address("")
	if err != nil {
		return nil, 0, err
	}
	// Only a hash can tell whether the parts of a resumed download belong together.
	get := fetch.Do
	if f.Digest != "" || f.checksum != nil {
		get = fetch.Download
	}
	resp, err := get(c.HTTP, c.request(ctx, http.MethodGet, address)) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, 0, err
	}
	content := fetch.Limit(resp.Body, maxWheel, f.Filename)
	if f.checksum != nil {
		content = checkedReader{content, f.checksum, f.checksum.newHash()}
	}
	return limitedBody{content, resp.Body}, resp.ContentLength, nil
}

type limitedBody struct {
	io.Reader
	io.Closer
}

// Metadata reads the .metadata file beside a wheel, if the index advertises one
// and really has it. The wheel itself is the fallback, so a failure is only that.
func (c *Client) Metadata(ctx context.Context, f File) (metadata wheel.Metadata, found bool) {
	address, err := f.address(".metadata")
	if err != nil || !f.hasMetadata {
		return metadata, false
	}
	resp, err := fetch.Do(c.HTTP, c.request(ctx, http.MethodGet, address))
	if err != nil {
		return metadata, false
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(fetch.Limit(resp.Body, wheel.MaxMetadata, "metadata"))
	if err != nil || f.metadataDigest != "" && f.metadataDigest != digest.SHA256.FromBytes(text) {
		return metadata, false
	}
	metadata, err = wheel.ParseMetadata(text)
	return metadata, err == nil
}

func (f File) address(suffix string) (*url.URL, error) {
	address, err := f.page.Parse(f.link)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return nil, fault.New(fault.Integrity, "%s does not link to %s by HTTP", f.page.Host, f.Filename)
	}
	if f.page.Scheme == "https" && address.Scheme == "http" && f.Digest == "" {
		return nil, fault.New(fault.Integrity, "%s links to %s by plain HTTP, with no SHA-256", f.page.Host, f.Filename)
	}
	address.Fragment = ""
	address.Path += suffix
	if address.RawPath != "" {
		address.RawPath += suffix
	}
	return address, nil
}

func (c *Client) request(ctx context.Context, method string, address *url.URL) *http.Request {
	req := (&http.Request{Method: method, URL: address, Header: http.Header{}}).WithContext(ctx)
	if login := c.login(address); login != nil && address.User == nil {
		password, _ := login.Password()
		req.SetBasicAuth(login.Username(), password)
	}
	return req
}

// login prefers, among indexes at the address's origin, the nearest by path.
func (c *Client) login(address *url.URL) *url.Userinfo {
	var login *url.Userinfo
	if address.Scheme == "https" {
		login = c.Logins[strings.ToLower(address.Hostname())]
	}
	nearest := -1
	for _, index := range c.Indexes {
		if shared := sharedPrefix(index.Path, address.Path); index.User != nil && shared > nearest && fetch.SameOrigin(index, address) {
			login, nearest = index.User, shared
		}
	}
	return login
}

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
