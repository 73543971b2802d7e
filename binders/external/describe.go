package external

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
)

// Registration is a captured program and what it said of itself.
type Registration struct {
	binder.Description
	Program
}

// Describe starts the program, with no grant but its variables, and checks its answer.
func Describe(ctx context.Context, launcher binder.Launcher, program Program) (Registration, error) {
	r := Registration{Program: program}
	program.Grants, program.TimeoutMillis = authority.Grants{Env: program.Grants.Env}, min(program.TimeoutMillis, 10_000)
	s := &session{Binder: New(r, Options{Launcher: launcher})}
	_, err := s.ask(ctx, program, binderwire.Describe, struct{}{}, func(result json.RawMessage) error {
		if err := binderwire.Strict(result, &r.Description); err != nil {
			return err
		}
		return checkDescription(r.Description)
	})
	return r, err
}

const letters = "abcdefghijklmnopqrstuvwxyz"

// isWord accepts a lower-case letter and then letters, digits and the marks given.
func isWord(word, marks string) bool {
	return len(word) <= 64 && strings.IndexAny(word, letters) == 0 && strings.Trim(word, letters+"0123456789"+marks) == ""
}

func checkDescription(d binder.Description) error {
	owner, name, _ := strings.Cut(strings.ToLower(d.ID), "/")
	switch {
	case d.Protocol != binder.ProtocolVersion:
		return fmt.Errorf("it speaks protocol %d, and this cap speaks %d", d.Protocol, binder.ProtocolVersion)
	case !isWord(owner, "._-") || !isWord(name, "._-/") || owner == "cap":
		return fmt.Errorf("the id %.80q is not OWNER/NAME, with another owner than cap", d.ID)
	case !isWord(d.Substrate, "._-"):
		return fmt.Errorf("the substrate %.80q is not a word in lower case", d.Substrate)
	}
	for _, word := range names(d.Info) {
		if err := CheckScheme(word); err != nil {
			return err
		}
	}
	return nil
}

// CheckScheme refuses a word that no registered binder can have as its scheme, or as a type of package URL.
func CheckScheme(word string) error {
	// These start other things than a binder's locators, or are cap's own type of package URL.
	reserved := []string{"pkg", "generic", "http", "https", "file", "files", "localhost"}
	if !isWord(word, "-") || slices.Contains(reserved, word) {
		return fmt.Errorf("%.80q cannot be a binder's scheme or type of package URL", word)
	}
	return nil
}

// names are the words that a binder's locators and package URLs can start with.
func names(info binder.Info) []string { return append([]string{info.Scheme}, info.PURLTypes...) }

// CheckDistinct refuses a binder that could pass for another.
func CheckDistinct(info binder.Info, others []binder.Info) error {
	for _, other := range others {
		clash := slices.IndexFunc(names(info), func(name string) bool { return slices.Contains(names(other), name) })
		var taken string
		switch {
		case clash >= 0:
			taken = "the name " + names(info)[clash]
		case strings.EqualFold(info.ID, other.ID):
			taken = "that id"
		case info.Substrate == other.Substrate:
			taken = "the substrate " + info.Substrate
		default:
			continue
		}
		hint := "a built-in binder cannot be replaced; the new one must describe itself by names of its own"
		if !strings.HasPrefix(other.ID, "cap/") {
			hint = "remove that one first, with `cap binders remove " + other.Scheme + "`"
		}
		return fault.New(fault.Conflict, "%s clashes with %s, which has %s", info.ID, other.ID, taken).WithHint("%s", hint)
	}
	return nil
}
