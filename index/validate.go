package index

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/mod/semver"

	"github.com/capbroker/capbroker/internal/text"
)

const (
	mostIDBytes       = 200
	mostContractBytes = 1 << 20
)

// IsRef reports whether a name is meant as an ability's id, rather than as a
// locator or a path.
func IsRef(name string) bool {
	name = strings.TrimSpace(name)
	return strings.Contains(name, "/") && !strings.Contains(name, ":") && strings.IndexAny(name, "./~") != 0
}

func validID(id string) bool {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	words := strings.Split(id, "/")
	return len(id) <= mostIDBytes && len(words) > 1 && !slices.ContainsFunc(words, func(word string) bool {
		return strings.IndexAny(word, first) != 0 || strings.Trim(word, first+"._-") != ""
	})
}

func validVersion(version string) bool {
	core, _, _ := strings.Cut(version, "+")
	return semver.IsValid("v"+version) && semver.Canonical("v"+version) == "v"+core
}

// Parse reads one contract, as a person may have saved it. It does not validate it.
func Parse(saved []byte) (*Contract, error) {
	c := new(Contract)
	return c, decode(saved, c)
}

// decode refuses unknown keys, and says on which line the text is wrong.
func decode(saved []byte, into any) error {
	document, err := text.Decode(saved)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(document[decoder.InputOffset():])) > 0 {
		return errors.New("there is more after the JSON document")
	}
	if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: it is not JSON: %w", 1+bytes.Count(document[:max(0, malformed.Offset-1)], []byte("\n")), err)
	}
	return inPlainWords(err)
}

func inPlainWords(err error) error {
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.TrimPrefix(misfit.Field, "File."), "the document"), misfit.Value)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON ends too soon")
	}
	return err
}

// UnmarshalJSON passes over unknown keys, as a manifest's metadata is open to other tools.
func (m *openMetadata) UnmarshalJSON(encoded []byte) error {
	return json.Unmarshal(encoded, (*Metadata)(m))
}

type openMetadata Metadata

// UnmarshalJSON refuses unknown keys, except in the metadata.
func (c *Contract) UnmarshalJSON(encoded []byte) error {
	type fields Contract
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&struct {
		*fields
		Metadata *openMetadata `json:"metadata"`
	}{(*fields)(c), (*openMetadata)(&c.Metadata)})
}

// Validate reports the first thing that is wrong with c, its schemas and its examples.
func (c *Contract) Validate() error {
	if err := c.checkFields(); err != nil {
		return err
	}
	_, err := c.inputSchema()
	for i := 0; i < len(c.Examples) && err == nil; i++ {
		example := c.Examples[i]
		if _, err = c.Accept(example.Input); err == nil && example.Output != nil {
			err = c.CheckOutput(example.Output)
		}
		if err != nil {
			err = fmt.Errorf("example %d: %w", i+1, err)
		}
	}
	return err
}

// checkFields is the part of Validate that is quick enough for a whole index.
func (c *Contract) checkFields() error {
	isObject := func(schema json.RawMessage) bool {
		return schema == nil || bytes.HasPrefix(bytes.TrimSpace(schema), []byte("{"))
	}
	switch {
	case c.SpecVersion != SpecVersion:
		return fmt.Errorf("specVersion is %.40q, and must be %q", c.SpecVersion, SpecVersion)
	case !validID(c.ID):
		return fmt.Errorf("the id %.80q is not lower-case words between slashes, as text/slugify is", c.ID)
	case !validVersion(c.Version):
		return fmt.Errorf("the version %.40q is not a semantic version, as 1.2.0 is", c.Version)
	case c.Name == "":
		return errors.New("it has no name")
	case c.Description == "":
		return errors.New("it has no description")
	case !isObject(c.Input) || !isObject(c.Output):
		return errors.New("input and output must be JSON Schema objects")
	case slices.Contains(c.Tags, "") || repeats(c.Tags) || repeats(c.Effects):
		return errors.New("a tag or an effect is empty or repeated")
	case !strings.Contains(c.Locator, ":"):
		return errors.New("it has no locator such as wasm:./x.wasm")
	case c.Digest != "" && (c.Digest.Validate() != nil || c.Digest.Algorithm() != digest.SHA256):
		return errors.New("its digest is not sha256: and 64 lower-case hexadecimal digits")
	case c.Stdio != "" && c.Stdio != JSON && c.Stdio != Text:
		return fmt.Errorf("stdio is %.40q, and must be json or text", c.Stdio)
	}
	for _, effect := range c.Effects {
		if !effect.Valid() {
			return fmt.Errorf("%.80q is neither an effect such as filesystem.read nor custom:NAME", effect)
		}
	}
	return nil
}

func repeats[T cmp.Ordered](items []T) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(items)))) < len(items)
}
