package simple

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/net/html"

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
	// Yanked is a boolean, or the reason.
	Yanked any `json:"yanked"`
	// Each is a boolean, or the hashes of the .metadata file.
	Metadata    any `json:"core-metadata"`
	OldMetadata any `json:"dist-info-metadata"`
}

type hashes struct {
	SHA256 string `json:"sha256"`
}

func isSet(value any) bool { return value != nil && value != false }

func sha256Digest(hex string) digest.Digest {
	if hex == "" {
		return ""
	}
	return digest.NewDigestFromEncoded(digest.SHA256, strings.ToLower(hex))
}

// wheels leaves out what is not a wheel of the project, and what is malformed.
func wheels(links []link, project string, page *url.URL) []File {
	var files []File
	for _, l := range links {
		if !strings.HasSuffix(l.Filename, ".whl") {
			continue
		}
		identity, err := wheel.ParseFilename(l.Filename)
		if err != nil || identity.Name != project || l.URL == "" {
			continue
		}
		f := File{
			Identity: identity, Digest: sha256Digest(l.Hashes.SHA256), Size: l.Size,
			RequiresPython: l.RequiresPython, Yanked: isSet(l.Yanked), page: page, link: l.URL, provenance: l.Provenance,
		}
		if l.Metadata == nil {
			l.Metadata = l.OldMetadata
		}
		f.hasMetadata = isSet(l.Metadata)
		if given, isMap := l.Metadata.(map[string]any); isMap {
			hex, _ := given["sha256"].(string)
			f.metadataDigest = sha256Digest(hex)
		}
		if f.Digest == "" || f.Digest.Validate() == nil {
			files = append(files, f)
		}
	}
	return files
}

func parseJSON(body []byte) ([]link, error) {
	var page struct {
		Meta struct {
			Version string `json:"api-version"`
		} `json:"meta"`
		Files []link `json:"files"`
	}
	// A field of the wrong type is left empty, and the rest is still read.
	err := json.Unmarshal(body, &page)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
		return nil, err
	}
	return page.Files, checkVersion(page.Meta.Version)
}

func checkVersion(version string) error {
	if major, _, _ := strings.Cut(version, "."); major != "" && major != "1" {
		return fmt.Errorf("it has API version %.20q, and only 1.x is understood", version)
	}
	return nil
}

// parseHTML also returns the page's base link, if it has one.
func parseHTML(body []byte) (links []link, base string, err error) {
	tokens := html.NewTokenizer(bytes.NewReader(body))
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
		switch {
		case tag.Data == "a":
			links = append(links, anchor(attributes))
		case tag.Data == "base":
			base = cmp.Or(base, attributes["href"])
		case tag.Data == "meta" && attributes["name"] == "pypi:repository-version":
			if err := checkVersion(attributes["content"]); err != nil {
				return nil, "", err
			}
		}
	}
	return links, base, nil
}

func anchor(attributes map[string]string) link {
	address, fragment, _ := strings.Cut(strings.TrimSpace(attributes["href"]), "#")
	escaped, _, _ := strings.Cut(address, "?")
	l := link{URL: address, RequiresPython: attributes["data-requires-python"], Provenance: attributes["data-provenance"]}
	l.Filename, _ = url.PathUnescape(path.Base(escaped)) // a bad escape leaves no name
	parameters, _ := url.ParseQuery(fragment)
	l.Hashes.SHA256 = parameters.Get("sha256")
	_, l.Yanked = attributes["data-yanked"]

	metadata := cmp.Or(attributes["data-core-metadata"], attributes["data-dist-info-metadata"])
	if algorithm, hex, hashed := strings.Cut(metadata, "="); hashed {
		l.Metadata = map[string]any{algorithm: hex}
	} else {
		l.Metadata = strings.EqualFold(metadata, "true")
	}
	return l
}
