package native

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/builtin"
)

//go:embed contracts
var contracts embed.FS

// Contracts holds the contract of each of Functions, as ID.json.
func Contracts() fs.FS {
	sub, _ := fs.Sub(contracts, "contracts")
	return sub
}

// Functions are the pure built-ins.
func Functions() builtin.Table {
	return builtin.Table{
		"text/normalize": pure("1.0.0", normalize),
		"text/slugify":   pure("1.0.0", slugify),
		"data/sha256":    pure("1.0.0", sum),
		"json/get":       pure("1.0.0", get),
	}
}

func pure[Input any](version string, apply func(Input) (any, error)) builtin.Function {
	return builtin.Function{Version: version, Run: func(_ context.Context, job *isolation.Job) (any, error) {
		var input Input
		decoder := json.NewDecoder(bytes.NewReader(job.Input))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&input); err != nil {
			return nil, fault.New(fault.Usage, "the input is not an object of the function's fields: %w", err)
		}
		return apply(input)
	}}
}

type textInput struct{ Text string }

func normalize(in textInput) (any, error) {
	return strings.Join(strings.Fields(norm.NFC.String(in.Text)), " "), nil
}

// slugify takes accents off Latin letters only: in other scripts, marks spell the word.
func slugify(in textInput) (any, error) {
	var onLatin bool
	spaced := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			if onLatin || unicode.Is(unicode.Variation_Selector, r) {
				return -1
			}
			return r
		}
		onLatin = unicode.Is(unicode.Latin, r)
		switch {
		case unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		case r == '\'' || r == '’':
			return -1
		}
		return ' '
	}, norm.NFKD.String(in.Text))
	return norm.NFC.String(strings.Join(strings.Fields(spaced), "-")), nil
}

func sum(in struct{ Text, Encoding string }) (_ any, err error) {
	data := []byte(in.Text)
	switch in.Encoding {
	case "", "utf-8":
	case "base64":
		if data, err = base64.StdEncoding.DecodeString(in.Text); err != nil {
			return nil, fault.New(fault.Usage, "text: %w", err)
		}
	default:
		return nil, fault.New(fault.Usage, "encoding: it is neither utf-8 nor base64")
	}
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:]), nil
}
