package pypi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/purl"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binders/pypi/internal/pipconf"
	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// settings are pip's, with the binder's own indexes in place of pip's if it has any.
func (b *Binder) settings() (pipconf.Settings, error) {
	settings, err := pipconf.Load()
	if len(b.options.Indexes) > 0 {
		settings.Indexes, settings.NoIndex = b.options.Indexes, false
	}
	return settings, err
}

// indexesKey tells lists of indexes apart. It leaves out their credentials, so
// that a new token does not orphan what was resolved with the old one.
func indexesKey(settings pipconf.Settings) string {
	var key strings.Builder
	for _, index := range settings.Indexes {
		if parsed, err := url.Parse(index); err == nil && !settings.NoIndex {
			key.WriteString(strings.TrimSuffix(fetch.Redact(parsed), "/") + "\n")
		}
	}
	return digest.FromString(key.String()).Encoded()
}

func (b *Binder) connect(settings pipconf.Settings) (*simple.Client, error) {
	if settings.NoIndex {
		return nil, fault.New(fault.Usage, "pip's no-index setting is on, and find-links is not read").
			WithHint("give cap an index of its own, or the path of a wheel")
	}
	client := &simple.Client{Logins: pipconf.Logins()}
	var err error
	if client.Indexes, err = searchOrder(settings.Indexes, client.Logins); err != nil {
		return nil, err
	}
	for _, index := range client.Indexes {
		if err := checkPlainHTTP(index, settings.TrustedHosts); err != nil {
			return nil, err
		}
	}
	client.HTTP, err = b.clients.get(settings.Network)
	return client, err
}

// checkPlainHTTP is pip's rule. Anyone on the way could read the login and choose the wheels.
func checkPlainHTTP(index *url.URL, trusted []string) error {
	host := strings.ToLower(index.Hostname())
	named := func(entry string) bool {
		given := url.URL{Host: entry}
		return given.Hostname() == host && (given.Port() == "" || given.Port() == cmp.Or(index.Port(), "80"))
	}
	if index.Scheme == "https" || fetch.IsLoopback(host) || slices.ContainsFunc(trusted, named) {
		return nil
	}
	return fault.New(fault.Usage, "the Python index %s is plain HTTP", fetch.Redact(index)).
		WithHint("use https, or on a network that you trust set PIP_TRUSTED_HOST=%s", index.Host)
}

// searchOrder puts the public index last, so that a stranger's upload never
// hides a private project of the same name.
func searchOrder(addresses []string, logins map[string]*url.Userinfo) ([]*url.URL, error) {
	public := purl.DefaultRegistry("pypi") + "/simple"
	var first, last []*url.URL
	for i, address := range addresses {
		if address = strings.TrimSpace(address); address == "" {
			address = public
		}
		index, err := url.Parse(address)
		if err != nil || index.Host == "" || index.Fragment != "" || index.Scheme != "https" && index.Scheme != "http" {
			return nil, fault.New(fault.Usage, "Python index number %d is not an HTTP or HTTPS URL", i+1).
				WithHint("write it as https://[USER:PASSWORD@]HOST/simple, without quotes, and with the password percent-encoded")
		}
		if login := logins[strings.ToLower(index.Hostname())]; login != nil && wantsLogin(index.User, login) {
			index.User = login
		}
		if strings.EqualFold(strings.TrimSuffix(fetch.Redact(index), "/"), public) {
			last = append(last, index)
		} else {
			first = append(first, index)
		}
	}
	return slices.Concat(first, last), nil
}

// wantsLogin is true of a URL with no user, or with only the login's user name.
func wantsLogin(given, login *url.Userinfo) bool {
	_, hasPassword := given.Password()
	return given == nil || !hasPassword && given.Username() == login.Username()
}

// clients keeps connections open from one Bind to the next.
type clients struct {
	mu      sync.Mutex
	options fetch.Options
	client  *http.Client
}

func (c *clients) get(options fetch.Options) (_ *http.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client == nil || c.options != options {
		c.options = options
		c.client, err = fetch.NewClient(options)
	}
	return c.client, err
}
