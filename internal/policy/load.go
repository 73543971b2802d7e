package policy

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

var (
	// Schema declares all that rules can mention.
	//go:embed schema.cedarschema
	Schema string
	// Default is the policy of a home that has none.
	//go:embed default.cedar
	Default string
)

// FileName is what a home's policy is called.
const FileName = "policy.cedar"

const (
	builtIn   = "(built in)"
	mostBytes = 1 << 20
	// mostNesting keeps the parser's recursion shallow.
	mostNesting = 200
)

// Text is a policy as it was read, not yet parsed.
type Text struct {
	// Path is its file, or "(built in)".
	Path   string
	Digest digest.Digest
	source []byte
}

var defaultText = sync.OnceValue(func() Text { return Text{builtIn, digest.FromString(Default), []byte(Default)} })

// OfHome gives the default only if there is nothing at all where a home's policy would be.
func OfHome(home string) (Text, error) {
	path := filepath.Join(home, FileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return defaultText(), nil
	}
	return Read(path)
}

// Read reads a policy that must exist.
func Read(path string) (Text, error) {
	file, err := os.Open(path)
	if err != nil {
		return Text{}, invalid("%w", err)
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, mostBytes+1))
	if err != nil {
		return Text{}, invalid("%w", err)
	}
	if len(saved) > mostBytes {
		return Text{}, invalid("%s is over %d MiB", path, mostBytes>>20)
	}
	return Text{path, digest.FromBytes(saved), saved}, nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidPolicy, format, args...).
		WithHint("nothing runs until the policy is mended; `cap policy schema` lists what rules can mention")
}

// rules is a parsed policy.
type rules struct {
	cedar.PolicyMap
	// readsProvenance says that some rule depends on who signed a package.
	readsProvenance bool
	// hopeful takes each unknown fact to turn out well.
	hopeful bool
}

// parse reports every rule that is wrong. Cedar skips a rule that cannot apply,
// so without the schema a misspelt forbid would fail open.
func (t Text) parse() (*rules, error) {
	source, err := text.Decode(t.source)
	if err != nil {
		return nil, invalid("%s: %w", t.Path, err)
	}
	if line, problem := scan(source); problem != "" {
		return nil, invalid("%s:%d: %s", t.Path, line, problem)
	}
	list, err := cedar.NewPolicyListFromBytes(t.Path, source)
	if err != nil {
		return nil, invalid("%s", locate(t.Path, err))
	}
	validator, err := newValidator()
	if err != nil {
		return nil, err
	}
	parsed := &rules{PolicyMap: cedar.PolicyMap{}}
	var problems []string
	for _, rule := range list {
		at := rule.Position()
		id := cedar.PolicyID(cmp.Or(string(rule.Annotations()["id"]), fmt.Sprintf("%s:%d:%d", filepath.Base(t.Path), at.Line, at.Column)))
		tree := (*ast.Policy)(rule.AST())
		reads := attributes(tree)
		err := validator.Policy(string(id), tree)
		switch {
		case err != nil:
		case parsed.PolicyMap[id] != nil || strings.HasPrefix(string(id), floorPrefix):
			err = fmt.Errorf("the id %q is taken", id)
		case (slices.Contains(reads, "identity") || slices.Contains(reads, "repository")) && !slices.Contains(reads, "issuer"):
			err = errors.New("a rule that names a signer's identity or repository must also name its issuer, as any issuer can claim any identity")
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s:%d: %s", t.Path, at.Line, strings.ReplaceAll(err.Error(), "\n", "; ")))
		}
		parsed.PolicyMap[id] = rule
		parsed.readsProvenance = parsed.readsProvenance || slices.ContainsFunc(reads, func(name string) bool {
			return slices.Contains([]string{"provenance", "issuer", "identity", "repository", "trustRoot", "key"}, name)
		})
	}
	if len(problems) > 0 {
		return nil, invalid("%s", strings.Join(problems, "\n"))
	}
	return parsed, nil
}

func newValidator() (*validate.Validator, error) {
	var declared schema.Schema
	if err := declared.UnmarshalCedar([]byte(Schema)); err != nil {
		return nil, err
	}
	resolved, err := declared.Resolve()
	if err != nil {
		return nil, err
	}
	return validate.New(resolved), nil
}

// attributes lists the names that a rule's conditions read.
func attributes(rule *ast.Policy) (names []string) {
	for _, node := range nodes(rule) {
		if access, ok := node.(ast.NodeTypeAccess); ok {
			names = append(names, string(access.Value))
		}
	}
	return names
}

func nodes(rule *ast.Policy) (all []ast.IsNode) {
	for _, condition := range rule.Conditions {
		ast.Inspect(ast.NewNode(condition.Body), func(node ast.IsNode) bool {
			all = append(all, node)
			return true
		})
	}
	return all
}

// scan finds what the parser would not survive, or would report with no line.
func scan(source []byte) (line int, problem string) {
	depth, line := 0, 1
	for i, c := range string(source) {
		switch c {
		case '\n':
			line++
		case '\r':
			// Cedar would run a comment on, over the rules that an editor shows after it.
			if !bytes.HasPrefix(source[i:], []byte("\r\n")) {
				return line, "a line ends in a carriage return alone; save the file with LF or CRLF"
			}
		case 0, utf8.RuneError:
			return line, "this is not UTF-8 text"
		case '(', '[', '{':
			if depth++; depth > mostNesting {
				return line, fmt.Sprintf("brackets nest more than %d deep", mostNesting)
			}
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
	}
	return 0, ""
}

// locate puts the file's name where the parser has a placeholder.
func locate(path string, err error) string {
	if _, rest, found := strings.Cut(err.Error(), "<input>:"); found {
		return path + ":" + rest
	}
	return path + ": " + err.Error()
}
