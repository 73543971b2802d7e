package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
)

const (
	mostIndexes = 32
	// lifetime is how long a copy is used before its server is asked again.
	lifetime = 10 * time.Minute
)

// federate gives the configured indexes, and then those that they link to, nearest
// first. So nothing that an index links to can shadow one that the operator named.
func (o Options) federate(ctx context.Context, give func(Source, error) bool) bool {
	if len(o.Indexes) == 0 {
		return true
	}
	keys, err := readKeyring(o.Keys)
	var queue []string
	add := func(links []string, parent string) {
		for i := 0; i < len(links) && err == nil; i++ {
			var location string
			if location, err = locate(links[i], parent); err == nil && !slices.Contains(queue, location) {
				queue = append(queue, location)
			}
			if len(queue) > mostIndexes {
				err = fault.New(fault.TooLarge, "there are over %d indexes, counting those that others link to", mostIndexes).WithHint("configure fewer")
			}
		}
	}
	add(o.Indexes, "")
	for i := 0; i < len(queue) && err == nil; i++ {
		var t *table
		if isURL(queue[i]) {
			t, err = o.openURL(ctx, queue[i], keys)
		} else {
			t, err = o.openFile(Configured, queue[i], keys)
		}
		if !give(t, err) {
			return false
		}
		add(t.Indexes, queue[i])
	}
	return err == nil || give(nil, err)
}

func isURL(location string) bool { return strings.Contains(location, "://") }

// locate resolves a link of parent, which is empty for the operator's own. A server
// can link only to HTTPS, or to itself.
func locate(link, parent string) (string, error) {
	link = strings.TrimSpace(link)
	if !isURL(link) && !isURL(parent) {
		if parent != "" && !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(parent), link)
		}
		return home.Locate(link), nil
	}
	base := new(url.URL)
	if isURL(parent) {
		base, _ = url.Parse(parent) // locate made it
	}
	u, err := base.Parse(link)
	if err == nil && u.Host != "" {
		if u.Scheme == "https" || u.Scheme == "http" && fetch.IsLoopback(u.Hostname()) && (!isURL(parent) || fetch.SameOrigin(u, base)) {
			u.Fragment = ""
			return u.String(), nil
		}
	}
	return "", fault.New(fault.Usage, "the index %.200s is not an HTTPS URL", binder.Redact(link)).WithHint("serve it over HTTPS, or configure a local copy by its path")
}

func (o Options) newTable(kind Kind, location string, keys keyring) *table {
	return &table{
		seen:   o.seenPath(location),
		path:   filepath.Join(o.Cache, digest.FromString(string(kind)+location).Encoded()),
		header: header{Key: fmt.Sprint(fileVersion, slices.Sorted(maps.Keys(keys))), Source: Origin{Kind: kind, Location: binder.Redact(location)}},
	}
}

func (o Options) openFile(kind Kind, name string, keys keyring) (*table, error) {
	t := o.newTable(kind, name, keys)
	t.dir = filepath.Dir(name)
	if len(keys) > 0 {
		t.Key += filestamp.Of(name + IssueSuffix)
	}
	t.Key = digest.FromString(t.Key + filestamp.Of(name) + filestamp.Of(name+SignatureSuffix)).String()
	if t.load() {
		return t, nil
	}
	saved, err := readSaved(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read an index: %w", err)
	}
	return t, t.fill(saved, keys, func(suffix string) ([]byte, error) { return readSaved(name + suffix) })
}

// sibling reads the file whose name is an index's and a suffix.
type sibling func(suffix string) ([]byte, error)

// fill verifies an index before it parses it.
func (t *table) fill(saved []byte, keys keyring, beside sibling) error {
	if len(keys) > 0 {
		encoded, err := beside(SignatureSuffix)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		if t.Source.Signer = keys.signer(saved, encoded); t.Source.Signer == "" {
			return fault.New(fault.BadSignature, "the index %s has no signature by a configured key", t.Source.Location).
				WithHint("its publisher signs it with `cap index build --key`, and serves the %s file beside it", SignatureSuffix)
		}
	}
	f, err := ParseFile(saved)
	switch {
	case err != nil:
	case t.Source.Kind != Configured && len(f.Indexes) > 0:
		err = errors.New("only a configured index can link to others")
	case t.Source.Kind == Configured:
		if i := slices.IndexFunc(f.Contracts, func(c *Contract) bool { return c.Digest == "" }); i >= 0 {
			err = fmt.Errorf("%s has no digest", f.Contracts[i].Ref())
		}
	}
	if err != nil {
		return malformed(t.Source.Location, err)
	}
	t.Source.Digest, t.Indexes = digest.FromBytes(saved), f.Indexes
	return t.unlessRolledBack(keys, beside, func() error { return t.save(f.Contracts) })
}

// openURL keeps the time at which the server was last asked as the copy's own.
func (o Options) openURL(ctx context.Context, location string, keys keyring) (*table, error) {
	t := o.newTable(Configured, location, keys)
	cached := t.load()
	if info, err := os.Stat(t.path); cached && err == nil && (o.Offline || !o.Refresh && time.Since(info.ModTime()).Abs() < lifetime) {
		return t, nil
	}
	if o.Offline {
		return nil, fault.New(fault.Offline, "the index %s is not cached, and the network is forbidden", t.Source.Location).WithHint("run it once without --offline")
	}
	saved, etag, err := get(ctx, location, "", t.ETag)
	asked := time.Now()
	noteAsked := func() error { return os.Chtimes(t.path, asked, asked) }
	beside := func(suffix string) ([]byte, error) {
		body, _, err := get(ctx, location, suffix, "")
		return body, err
	}
	switch {
	case cached && !o.Refresh && fault.Is(err, fault.Unavailable):
		t.problems = []error{fmt.Errorf("using an earlier copy of an index: %w", err)}
		asked = asked.Add(time.Minute - lifetime)
		return t, noteAsked()
	case err != nil:
		return nil, fmt.Errorf("cannot read an index: %w", err)
	case !cached || saved != nil && digest.FromBytes(saved) != t.Source.Digest:
		t.ETag = etag
		return t, t.fill(saved, keys, beside)
	}
	// The same bytes may have been issued again, to withdraw an index that came between.
	return t, t.unlessRolledBack(keys, beside, noteAsked)
}

// get gives no body if the server still has etag.
func get(ctx context.Context, location, suffix, etag string) (body []byte, newETag string, err error) {
	const patience = 5 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := fetch.NewClient(fetch.Options{})
	if err != nil {
		return nil, "", err
	}
	defer client.CloseIdleConnections()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, "", err
	}
	req.URL.Path += suffix
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, "", fetch.Failure(req.URL, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && etag != "" {
		return nil, etag, nil
	} else if resp.StatusCode != http.StatusOK {
		return nil, "", fetch.StatusFailure(req.URL, resp.StatusCode)
	}
	if body, err = io.ReadAll(fetch.Limit(resp.Body, mostFileBytes, "the index")); err != nil && !fault.Is(err, fault.TooLarge) {
		err = fetch.Failure(req.URL, err)
	}
	return body, resp.Header.Get("ETag"), err
}
