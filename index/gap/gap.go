package gap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

// MostBytes bounds a gap's document.
const MostBytes = 1 << 20

const (
	version    = "0.1"
	unresolved = "unresolved"
)

// Gap is a Capability gap document.
type Gap struct {
	Version   string    `json:"gapVersion"`
	ID        string    `json:"id"`
	Intent    string    `json:"intent"`
	CreatedAt time.Time `json:"createdAt"`
	Required  Required  `json:"required"`
	// Searched has "native" for the catalog's contracts, and "composition" if a chain was tried.
	Searched []string `json:"searched"`
	Evidence Evidence `json:"evidence"`
	Status   string   `json:"status"`
}

// Required is the contract that is wanted.
type Required struct {
	// Input and Output are JSON Schemas.
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// EffectsCeiling is the most that the ability may do.
	EffectsCeiling []authority.Effect `json:"effectsCeiling"`
	// Verification is what must be shown before it is trusted.
	Verification []string `json:"verification"`
}

// Evidence is what was found, and why it would not do.
type Evidence struct {
	NativeCandidates    []string `json:"nativeCandidates"`
	ExternalCandidates  []string `json:"externalCandidates"`
	CompositionAttempts []string `json:"compositionAttempts"`
}

// New records a search of the catalog, and any attempts at a chain. Required must pass Check.
func New(intent string, required Required, candidates, attempts []string) *Gap {
	g := &Gap{
		Version: version, Intent: strings.TrimSpace(intent), CreatedAt: time.Now().UTC().Truncate(time.Second),
		Required: required, Searched: []string{"native"}, Status: unresolved,
		Evidence: Evidence{append([]string{}, candidates...), []string{}, append([]string{}, attempts...)},
	}
	g.ID = "gap/" + slug(g.Intent) + "-" + digest.FromString(g.Intent).Encoded()[:8]
	if len(attempts) > 0 {
		g.Searched = append(g.Searched, "composition")
	}
	g.Required.EffectsCeiling = slices.Compact(append([]authority.Effect{}, slices.Sorted(slices.Values(required.EffectsCeiling))...))
	g.Required.Verification = append([]string{
		"Each example in its contract gives the stated output.",
		"Its input and output fit its contract's schemas.",
		"It is pinned by digest, and its runs are granted nothing beyond the ceiling on effects.",
	}, required.Verification...)
	return g
}

// slug is never empty, whatever the intent's script.
func slug(intent string) string {
	words := strings.FieldsFunc(strings.ToLower(intent), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "ability"
	}
	joined := strings.Join(words[:min(len(words), 8)], "-")
	return strings.TrimSuffix(joined[:min(len(joined), 64)], "-")
}

// Check reports the first thing that is wrong with r.
func (r Required) Check() error {
	for i, schema := range []json.RawMessage{r.Input, r.Output} {
		if schema != nil && (!bytes.HasPrefix(bytes.TrimSpace(schema), []byte("{")) || json.Unmarshal(schema, new(jsonschema.Schema)) != nil) {
			return fault.New(fault.Usage, "the %s is not described by a JSON Schema object", [...]string{"input", "output"}[i]).
				WithHint(`give one such as {"type":"string"}`)
		}
	}
	for _, effect := range r.EffectsCeiling {
		if !effect.Valid() {
			return fault.New(fault.Usage, "%.80q is not an effect", effect).WithHint("give one such as filesystem.read or network.connect, or custom:NAME")
		}
	}
	if slices.Contains(r.Verification, "") {
		return fault.New(fault.Usage, "a verification is empty").WithHint("say what must be shown")
	}
	return nil
}

// Encode gives the document as it is saved.
func (g *Gap) Encode() ([]byte, error) { return indented(g) }

// WriteFile saves the gap. It replaces only a gap for the same request.
func (g *Gap) WriteFile(path string) error {
	document, err := g.Encode()
	if err != nil {
		return err
	}
	mode := os.O_EXCL
	if g.isSavedAt(path) {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.Conflict, "%s exists, and is not a gap for this request", path).WithHint("choose another name, or remove it")
	}
	if err == nil {
		_, err = file.Write(document)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fault.New(fault.Usage, "cannot save the gap: %w", err).WithHint("name a file in a folder that exists")
	}
	return nil
}

func (g *Gap) isSavedAt(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MostBytes {
		return false
	}
	saved, _ := os.ReadFile(path) // what cannot be read does not parse
	there, err := Parse(saved)
	return err == nil && there.Intent == g.Intent
}

func indented(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

// Parse reads a saved gap.
func Parse(saved []byte) (*Gap, error) {
	if len(saved) > MostBytes {
		return nil, fault.New(fault.TooLarge, "the gap is over %d MiB", MostBytes>>20).WithHint("shorten its schemas")
	}
	g := new(Gap)
	document, err := text.Decode(saved)
	if err == nil {
		err = json.Unmarshal(document, g)
	}
	switch {
	case err != nil:
	case g.Version != version:
		err = fmt.Errorf("gapVersion is %.40q, and must be %q", g.Version, version)
	case strings.TrimSpace(g.Intent) == "":
		err = errors.New("it has no intent")
	default:
		return g, g.Required.Check()
	}
	return nil, fault.New(fault.Usage, "it is not a gap: %w", err).WithHint("make one with `cap gap TEXT --out FILE`")
}

// SchemaOf describes the type and the fields of a JSON value, and holds none of
// its values. It is nil for anything else.
func SchemaOf(example []byte) json.RawMessage {
	var value json.RawMessage
	if json.Unmarshal(example, &value) != nil {
		return nil
	}
	schema := &jsonschema.Schema{Type: typeOf(value)}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) == nil && len(fields) > 0 && len(fields) <= mostFields {
		schema.Properties = map[string]*jsonschema.Schema{}
		for name, field := range fields {
			schema.Properties[name], schema.Required = &jsonschema.Schema{Type: typeOf(field)}, append(schema.Required, name)
		}
		slices.Sort(schema.Required)
	}
	encoded, _ := json.Marshal(schema)
	return encoded
}

// mostFields tells arguments from data, whose keys are no part of a contract.
const mostFields = 32

func typeOf(value json.RawMessage) string {
	if i := strings.IndexByte(`{["tfn`, value[0]); i >= 0 {
		return [...]string{"object", "array", "string", "boolean", "boolean", "null"}[i]
	}
	return "number"
}
