package simple

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/net/html"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/wheel"
)

// File is a wheel that an index lists.
type File struct {
	wheel.Identity
	// Digest is empty if the index gives no SHA-256.
	Digest digest.Digest
	// Size is 0 if the index does not give it.
	Size           int64
	RequiresPython string
	Yanked         bool
	// Named says that the user chose this very file, so it may be yanked.
	Named bool
	// Status is its project's, if that is archived or deprecated.
	Status string

	checksum       *checksum
	page           *url.URL
	link           string
	provenance     string
	hasMetadata    bool
	metadataDigest digest.Digest
}

// Listed reports whether f came from an index's page, and so has an address.
func (f File) Listed() bool { return f.page != nil }

// link is one entry of a page, in either format.
type link struct {
	Filename       string `json:"filename"`
	URL            string `json:"url"`
	Hashes         hashes `json:"hashes"`
	Size           int64  `json:"size"`
	RequiresPython string `json:"requires-python"`
	Provenance     string `json:"provenance"`
	Yanked         flag   `json:"yanked"`
	Metadata       *flag  `json:"core-metadata"`
	OldMetadata    *flag  `json:"dist-info-metadata"`
}

// flag is a boolean, or else details: a reason, or hashes. It is set if Python would find it true.
type flag struct {
	set    bool
	sha256 string
}

func (f *flag) UnmarshalJSON(text []byte) error {
	var given hashes
	if text[0] == '{' {
		_ = json.Unmarshal(text, &given) // a hash of the wrong type is no hash
	}
	*f = flag{!slices.Contains([]string{"false", "null", `""`, "0"}, string(text)), given.SHA256}
	return nil
}

// listing is a project's page, in either format.
type listing struct {
	Meta struct {
		Version string `json:"api-version"`
	} `json:"meta"`
	Project struct{ Status, Reason string } `json:"project-status"`
	Links   []link                          `json:"files"`
	base    string
}

// wheels leaves out what is not a wheel of the project, and what is malformed.
func (p listing) wheels(project string, page *url.URL) []File {
	var files []File
	for _, l := range p.Links {
		if !strings.HasSuffix(l.Filename, ".whl") {
			continue
		}
		identity, err := wheel.ParseFilename(l.Filename)
		if err != nil || identity.Name != project || l.URL == "" {
			continue
		}
		f := File{
			Identity: identity, Digest: sha256Digest(l.Hashes.SHA256), Size: l.Size,
			RequiresPython: l.RequiresPython, Yanked: l.Yanked.set,
			checksum: l.Hashes.fallback(), page: page, link: l.URL, provenance: l.Provenance,
		}
		if status := p.Project.Status; status == "archived" || status == "deprecated" {
			f.Status = status
		}
		if metadata := cmp.Or(l.Metadata, l.OldMetadata); metadata != nil {
			f.hasMetadata, f.metadataDigest = metadata.set, sha256Digest(metadata.sha256)
		}
		if f.Digest == "" || f.Digest.Validate() == nil {
			files = append(files, f)
		}
	}
	return files
}

func parseJSON(body []byte) (page listing, err error) {
	if err := fetch.CheckJSON(body, maxLinks); err != nil {
		return page, err
	}
	// A field of the wrong type is left empty, and the rest is still read.
	err = json.Unmarshal(body, &page)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
		return page, err
	}
	return page, checkVersion(page.Meta.Version)
}

func checkVersion(version string) error {
	if major, _, _ := strings.Cut(version, "."); major != "" && major != "1" {
		return fmt.Errorf("it has API version %.20q, and only 1.x is understood", version)
	}
	return nil
}

func parseHTML(body []byte) (page listing, err error) {
	tokens := html.NewTokenizer(bytes.NewReader(body))
	tokens.SetMaxBuf(maxToken)
	attributes := map[string]string{}
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tag := tokens.Token()
		clear(attributes)
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		switch content := attributes["content"]; {
		case tag.Data == "a" && len(page.Links) == maxLinks:
			return page, fault.New(fault.TooLarge, "it has more than %d links", maxLinks)
		case tag.Data == "a":
			page.Links = append(page.Links, anchor(attributes))
		case tag.Data == "base":
			page.base = cmp.Or(page.base, attributes["href"])
		case tag.Data != "meta":
		case attributes["name"] == "pypi:repository-version":
			page.Meta.Version = content
		case attributes["name"] == "pypi:project-status":
			page.Project.Status = content
		case attributes["name"] == "pypi:project-status-reason":
			page.Project.Reason = content
		}
	}
	if errors.Is(tokens.Err(), html.ErrBufferExceeded) {
		return page, fault.New(fault.TooLarge, "it has more than %d bytes in one tag or text", maxToken)
	}
	return page, checkVersion(page.Meta.Version)
}

func anchor(attributes map[string]string) link {
	address, fragment, _ := strings.Cut(strings.TrimSpace(attributes["href"]), "#")
	escaped, _, _ := strings.Cut(address, "?")
	l := link{URL: address, RequiresPython: attributes["data-requires-python"], Provenance: attributes["data-provenance"]}
	l.Filename, _ = url.PathUnescape(path.Base(escaped)) // a bad escape leaves no name
	given, _ := url.ParseQuery(fragment)
	l.Hashes = hashes{given.Get("sha256"), given.Get("sha512"), given.Get("sha384"), given.Get("sha224"), given.Get("sha1"), given.Get("md5")}
	_, l.Yanked.set = attributes["data-yanked"]

	metadata := cmp.Or(attributes["data-core-metadata"], attributes["data-dist-info-metadata"])
	algorithm, encoded, hashed := strings.Cut(metadata, "=")
	l.Metadata = &flag{set: hashed || strings.EqualFold(metadata, "true")}
	if algorithm == "sha256" {
		l.Metadata.sha256 = encoded
	}
	return l
}
