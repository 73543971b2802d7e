package wheel

import (
	"cmp"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Metadata is the part of a METADATA file that decides or describes a run.
type Metadata struct {
	Name, Version  string // as the project spells them
	Summary        string
	License        string
	RequiresPython string
	RequiresDist   []string
	ProvidesExtra  []string
}

// ParseMetadata reads a METADATA file.
func ParseMetadata(text []byte) (Metadata, error) {
	fields, err := parseFields(string(text))
	if err != nil {
		return Metadata{}, err
	}
	m := Metadata{
		Name:           fields.first("name"),
		Version:        fields.first("version"),
		Summary:        fields.first("summary"),
		License:        license(fields),
		RequiresPython: fields.first("requires-python"),
		RequiresDist:   fields["requires-dist"],
		ProvidesExtra:  fields["provides-extra"],
	}
	if !ValidName(m.Name) || m.Version == "" {
		return Metadata{}, fault.New(fault.Integrity, "METADATA has no valid Name and Version")
	}
	return m, nil
}

// license prefers a short name, since the License field often holds a whole text.
func license(fields fieldMap) string {
	const maxName = 80
	name := cmp.Or(fields.first("license-expression"), fields.first("license"))
	if name != "" && name != "UNKNOWN" && len(name) <= maxName {
		return name
	}
	for _, classifier := range fields["classifier"] {
		if strings.HasPrefix(classifier, "License :: ") {
			return classifier[strings.LastIndex(classifier, ":: ")+len(":: "):]
		}
	}
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "")
}

type fieldMap map[string][]string

func (h fieldMap) first(key string) string {
	if len(h[key]) == 0 {
		return ""
	}
	return h[key][0]
}

// parseFields ends the headers where Python's email parser does. net/textproto
// would refuse the form feeds that licence texts bring.
func parseFields(text string) (fieldMap, error) {
	fields, count := fieldMap{}, 0
	var key string
	var value strings.Builder
	flush := func() {
		fields[key] = append(fields[key], strings.ToValidUTF8(strings.TrimSpace(value.String()), "\uFFFD"))
		value.Reset()
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if line[0] == ' ' || line[0] == '\t' {
			value.WriteString(" " + strings.TrimSpace(line))
			continue
		}
		name, rest, isHeader := strings.Cut(line, ":")
		if !isHeader || strings.ContainsAny(name, " \t") {
			break
		}
		if count++; count > maxHeaders {
			return nil, fault.New(fault.TooLarge, "the wheel's metadata has more than %d headers", maxHeaders)
		}
		flush()
		key = strings.ToLower(name)
		value.WriteString(strings.TrimSpace(rest))
	}
	flush()
	return fields, nil
}
