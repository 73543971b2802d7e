package wheel

import (
	"strings"

	"github.com/capbroker/capbroker/fault"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// NameCharacters are what the name of a project or an extra is made of.
const NameCharacters = alphanumeric + "._-"

// ValidName reports whether name can be that of a project or an extra.
func ValidName(name string) bool {
	return name != "" && strings.Trim(name, NameCharacters) == "" && strings.Trim(name, "._-") == name
}

// Normalize gives the one spelling of a project or an extra: "Foo.Bar_baz"
// becomes "foo-bar-baz".
func Normalize(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return strings.ToLower(strings.Join(words, "-"))
}

// Identity is a wheel's file name, and what that says.
type Identity struct {
	Filename string
	Name     string // normalized
	Version  string
	Build    string
	// Tag is "python-abi-platform", each of them a set joined by dots.
	Tag string
}

// ParseFilename reads "name-version[-build]-python-abi-platform.whl".
func ParseFilename(filename string) (Identity, error) {
	const maxLength = 255 // as on any file system
	stem, isWheel := strings.CutSuffix(filename, ".whl")
	parts := strings.Split(stem, "-")
	if !isWheel || len(filename) > maxLength || len(parts) < 5 || len(parts) > 6 ||
		len(parts) == 6 && strings.IndexAny(parts[2], "0123456789") != 0 || countTags(parts[len(parts)-3:]) > maxTags ||
		!ValidName(parts[0]) || strings.Trim(stem, NameCharacters+"+!") != "" {
		return Identity{}, fault.New(fault.Usage, "%q is not the name of a wheel", filename).
			WithHint("keep the name that the wheel was built with, as NAME-1.0-py3-none-any.whl")
	}
	parsed := Identity{Filename: filename, Name: Normalize(parts[0]), Version: parts[1], Tag: strings.Join(parts[len(parts)-3:], "-")}
	if len(parts) == 6 {
		parsed.Build = parts[2]
	}
	return parsed, nil
}

// maxTags is for one file, whose short name could stand for tens of thousands.
const maxTags = 256

func countTags(sets []string) int {
	count := 1
	for _, set := range sets {
		count *= 1 + strings.Count(set, ".")
	}
	return count
}

// Tags expands the compressed tag set.
func (f Identity) Tags() []string {
	pythons, rest, _ := strings.Cut(strings.ToLower(f.Tag), "-")
	abis, platforms, _ := strings.Cut(rest, "-")
	var tags []string
	for python := range strings.SplitSeq(pythons, ".") {
		for abi := range strings.SplitSeq(abis, ".") {
			for platform := range strings.SplitSeq(platforms, ".") {
				tags = append(tags, python+"-"+abi+"-"+platform)
			}
		}
	}
	return tags
}
