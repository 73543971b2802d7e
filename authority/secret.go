package authority

import (
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Secret is a reference to a value, which is read only at launch.
type Secret struct {
	// Name is the guest's variable.
	Name string `json:"name"`
	// Source is "env:VARIABLE" or "file:PATH".
	Source string `json:"source"`
	// With a Host, the guest holds a placeholder, and only its requests to that
	// host carry the value.
	Host Destination `json:"host,omitzero"`
}

// ParseSecret reads NAME=env:VARIABLE or NAME=file:PATH, either with @HOST[:PORT] after it.
func ParseSecret(text string) (Secret, error) {
	var s Secret
	s.Name, s.Source, _ = strings.Cut(text, "=")
	// An @ before the last slash is part of a path.
	if at := strings.LastIndex(s.Source, "@"); at > strings.LastIndex(s.Source, "/") {
		var err error
		if s.Host, err = ParseDestination(s.Source[at+1:]); err != nil {
			return Secret{}, malformedSecret()
		}
		s.Source = s.Source[:at]
	}
	return s, s.Check()
}

// Check refuses a malformed reference.
func (s Secret) Check() error {
	kind, where, _ := strings.Cut(s.Source, ":")
	if !IsVariableName(s.Name) || kind != "env" && kind != "file" || where == "" ||
		// A URL in place of a host must not pass for a secret that has none.
		strings.Contains(where, "://") || kind == "env" && strings.ContainsAny(where, "@/") {
		return malformedSecret()
	}
	return nil
}

// malformedSecret quotes nothing: the mistake is often to give the value itself.
func malformedSecret() error {
	return fault.New(fault.Usage, "a secret is not a reference").
		WithHint("write NAME=env:VARIABLE or NAME=file:PATH, and add @HOST[:PORT] to keep the value from the guest")
}

// IsVariableName reports whether an environment can hold a variable of this name.
func IsVariableName(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") }
