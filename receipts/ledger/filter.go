package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Filter selects receipts. One must match every field that is set, and any one of
// a field's values, in which * stands for any text. FilterOptions describes each.
type Filter struct {
	// A receipt started at or after Since, and before Until.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`

	Actor     []string `json:"actor,omitempty"`
	Approver  []string `json:"approver,omitempty"`
	State     []string `json:"state,omitempty"`
	Reason    []string `json:"reason,omitempty"`
	Substrate []string `json:"substrate,omitempty"`
	Locator   []string `json:"locator,omitempty"`
	Package   []string `json:"package,omitempty"`
	Digest    []string `json:"digest,omitempty"`
	Effect    []string `json:"effect,omitempty"`
	Host      []string `json:"host,omitempty"`
	Blocked   []string `json:"blocked,omitempty"`
	RunID     []string `json:"runId,omitempty"`
	ThreadID  []string `json:"threadId,omitempty"`
	Policy    []string `json:"policy,omitempty"`
}

// FilterOption is one field of a Filter, for a flag or a form.
type FilterOption struct {
	// Name is its name in JSON and for Filter.Set.
	Name string
	// Usage has a name for the value between backquotes.
	Usage string
	// Choices are the usual values, if they are few.
	Choices []string

	values *[]string
	field  int
	// terms gives what the index must have for a value. Nil takes it as it is.
	terms func(string) ([]string, error)
}

// FilterOptions lists the fields of a Filter.
func FilterOptions() []FilterOption { return new(Filter).options() }

func (f *Filter) options() []FilterOption {
	states := []string{"completed", "failed", "rejected", "cancelled", "unknown", "ran"}
	return []FilterOption{
		{Name: "since", Usage: "started at or after this `TIME`: 7d, 12h, yesterday, 2026-03-01 or 2026-03-01T09:00"},
		{Name: "until", Usage: "started before this `TIME`; a day counts whole"},
		{"actor", "asked for by this `NAME`", nil, &f.Actor, byActor, nil},
		{"approver", "approved by this `NAME`", nil, &f.Approver, byApprover, nil},
		{"state", "ended in this `STATE`: completed, failed, rejected, cancelled or unknown; ran is all but rejected", states, &f.State, byState, wantedState},
		{"reason", "ended for this `REASON`, such as approval_required, policy_denied or timeout", nil, &f.Reason, byReason, wantedReason},
		{"substrate", "of this `KIND` of artifact, such as pypi, oci or wasm", nil, &f.Substrate, bySubstrate, wantedWord},
		{"locator", "of this `LOCATOR` or ability; with no version, of any", nil, &f.Locator, byLocator, wantedLocator},
		{"package", "with this `NAME[@VERSION]` as its artifact, a dependency or its runtime", nil, &f.Package, byPackage, wantedPackage},
		{"digest", "with this `DIGEST`, or start of one, as its artifact, a dependency, its runtime or its binding", nil, &f.Digest, byDigest, wantedDigest},
		{"effect", "that declared or was granted this `EFFECT`, such as network.connect", nil, &f.Effect, byEffect, wantedEffect},
		{"host", "that reached this `HOST[:PORT]` or address", nil, &f.Host, byHost, wantedHost},
		{"blocked", "that tried this `HOST[:PORT]` and did not reach it", nil, &f.Blocked, byBlocked, wantedBlocked},
		{"runId", "that were part of the run or workflow with this `ID`", nil, &f.RunID, byRun, nil},
		{"threadId", "that were part of the conversation with this `ID`", nil, &f.ThreadID, byThread, nil},
		{"policy", "decided by the policy with this `DIGEST`", nil, &f.Policy, byPolicy, wantedDigest},
	}
}

// ParseFilter reads the fields of a form, such as url.Values. It skips blank
// values, and names that are not in FilterOptions.
func ParseFilter(form map[string][]string, now time.Time) (Filter, error) {
	var f Filter
	for _, option := range FilterOptions() {
		for _, value := range form[option.Name] {
			if strings.TrimSpace(value) == "" {
				continue
			}
			if err := f.Set(option.Name, value, now); err != nil {
				return f, err
			}
		}
	}
	return f, nil
}

// Set adds a value to the field of that name. Times are read relative to now, and in its zone.
func (f *Filter) Set(name, value string, now time.Time) (err error) {
	options := f.options()
	i := slices.IndexFunc(options, func(option FilterOption) bool { return option.Name == name })
	switch value = strings.TrimSpace(value); {
	case i < 0:
		return fault.New(fault.Usage, "there is no filter %.80q", name)
	case name == "since":
		f.Since, _, err = parseTime(value, now)
	case name == "until":
		_, f.Until, err = parseTime(value, now)
	default:
		*options[i].values = append(*options[i].values, value)
		_, err = options[i].wanted(value)
	}
	return badValue(name, value, err)
}

// UnmarshalJSON takes the same spellings of a time as Set does.
func (f *Filter) UnmarshalJSON(encoded []byte) error {
	type plain Filter
	text := struct {
		*plain
		Since *string `json:"since"`
		Until *string `json:"until"`
	}{plain: (*plain)(f)}
	err := json.Unmarshal(encoded, &text)
	for name, value := range map[string]*string{"since": text.Since, "until": text.Until} {
		if value != nil {
			err = cmp.Or(err, f.Set(name, *value, time.Now()))
		}
	}
	return err
}

func badValue(name, value string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Usage, "the filter %s cannot be %.80q", name, value).WithHint("%s", err)
}

const (
	mostValues     = 1000
	mostValueBytes = 4096
)

func (o FilterOption) wanted(value string) ([]string, error) {
	switch {
	case value == "" || len(value) > mostValueBytes:
		// An empty value is most often a shell variable that was never set.
		return nil, fmt.Errorf("give 1 to %d bytes, or leave the filter out", mostValueBytes)
	case o.terms == nil:
		return []string{value}, nil
	}
	return o.terms(value)
}

func (f Filter) conditions() (all []condition, _ error) {
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return nil, fault.New(fault.Usage, "since, %s, is not before until, %s", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339)).
			WithHint("since is the older of the two, as in since 14d and until 7d")
	}
	for _, option := range f.options() {
		if option.values == nil || len(*option.values) == 0 {
			continue
		}
		if len(*option.values) > mostValues {
			return nil, fault.New(fault.TooLarge, "the filter %s has over %d values", option.Name, mostValues).WithHint("ask in several queries")
		}
		var terms []string
		for _, value := range *option.values {
			wanted, err := option.wanted(value)
			if err != nil {
				return nil, badValue(option.Name, value, err)
			}
			terms = append(terms, wanted...)
		}
		all = append(all, anyOf(option.field, terms))
	}
	return all, nil
}

// words reads a list with commas, for the fields whose values hold none.
func words(value string) []string {
	return strings.Split(strings.ToLower(strings.ReplaceAll(value, " ", "")), ",")
}

func wantedWord(value string) ([]string, error) { return words(value), nil }

func wantedLocator(value string) ([]string, error) {
	if scheme, rest, found := strings.Cut(value, ":"); found {
		value = strings.ToLower(scheme) + ":" + rest
	}
	return []string{locatorTerm(value)}, nil
}

// knownReasons are the values of fault.Code, isolation.Ending, workload.ExceptionKind and receipts.Reason.
const knownReasons = "approval_required backend bad_input bad_result bad_signature cancelled conflict exception exit_status exited " +
	"incompatible integrity internal interrupted invalid_binding invalid_policy no_such_symbol not_found not_locked offline " +
	"out_of_memory output_limit policy_denied process_limit signal stopped stream_lost timeout too_large unauthorized " +
	"unavailable unknown_locator unsupported usage"

func wantedReason(value string) ([]string, error) {
	reasons, known := words(strings.ReplaceAll(value, "-", "_")), strings.Fields(knownReasons)
	if slices.ContainsFunc(reasons, func(r string) bool { return !slices.Contains(known, r) && !strings.Contains(r, "*") }) {
		return nil, fmt.Errorf("the reasons are %s", strings.Join(known, ", "))
	}
	return reasons, nil
}

func wantedState(value string) (states []string, _ error) {
	for _, word := range words(value) {
		switch state := receipts.State(word); state {
		case receipts.Completed, receipts.Failed, receipts.Rejected, receipts.Cancelled, receipts.Unknown:
			states = append(states, word)
		case "ran":
			states = append(states, string(receipts.Completed), string(receipts.Failed), string(receipts.Cancelled), string(receipts.Unknown))
		case "refused":
			states = append(states, string(receipts.Rejected))
		default:
			return nil, errors.New("it can be completed, failed, rejected, cancelled, unknown, or ran for all but rejected")
		}
	}
	return states, nil
}

func wantedEffect(value string) ([]string, error) {
	effects := words(value)
	if slices.ContainsFunc(effects, func(e string) bool { return !authority.Effect(e).Valid() && !strings.Contains(e, "*") }) {
		return nil, fmt.Errorf("give an effect such as %s, %s, %s or %s", authority.NetworkConnect, authority.FilesystemWrite, authority.SecretsRead, authority.Opaque)
	}
	return effects, nil
}

// LeastDigestDigits is how much of a digest a filter needs.
const LeastDigestDigits = 8

func wantedDigest(value string) ([]string, error) {
	const least, whole = LeastDigestDigits, 64
	hex := strings.ToLower(value)
	if _, after, found := strings.Cut(hex, "sha256:"); found {
		hex = after
	}
	if len(hex) < least || len(hex) > whole || strings.Trim(hex, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("give a SHA-256 in hex, or at least its first %d digits", least)
	}
	if len(hex) < whole {
		hex += "*"
	}
	return []string{"sha256:" + hex}, nil
}

func wantedHost(value string) ([]string, error) {
	if strings.Contains(value, "*") && !strings.ContainsAny(value, "/, ") {
		return []string{strings.TrimSuffix(strings.ToLower(value), ".")}, nil
	}
	to, err := authority.ParseDestination(value)
	if err != nil {
		return nil, errors.New("give HOST or HOST:PORT with no scheme or path, as in api.example.com, *.example.com or 10.0.0.7:5432")
	}
	return []string{to.String()}, nil
}

func wantedBlocked(value string) ([]string, error) {
	hosts, err := wantedHost(value)
	return append(hosts, anyHost), err
}
