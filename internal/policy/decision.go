package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// Answer is what policy says. The empty answer allows nothing.
type Answer string

// The answers, from the most to the least permissive.
const (
	Allow         Answer = "allow"
	NeedsApproval Answer = "needs_approval"
	Deny          Answer = "deny"
)

// Finding is the answer about one thing.
type Finding struct {
	Action string `json:"action"`
	// What is the thing, as a phrase such as "writing /data".
	What   string `json:"what"`
	Answer Answer `json:"answer"`
	// Rules decided it. A denial that names none had no rule to permit it.
	Rules []string `json:"rules"`
}

// Decision is every finding about one question.
type Decision []Finding

func (d Decision) clone() Decision {
	d = slices.Clone(d)
	for i := range d {
		d[i].Rules = slices.Clone(d[i].Rules)
	}
	return d
}

// Answer is the least permissive of the findings.
func (d Decision) Answer() Answer {
	has := func(answer Answer) bool {
		return slices.ContainsFunc(d, func(f Finding) bool { return f.Answer == answer })
	}
	switch {
	case len(d) == 0 || has(Deny) || has(""):
		return Deny
	case has(NeedsApproval):
		return NeedsApproval
	}
	return Allow
}

// Rules names the rules behind the Answer.
func (d Decision) Rules() (ids []string) {
	for _, f := range d {
		if f.Answer == d.Answer() {
			ids = append(ids, f.Rules...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// Denials has a fault.PolicyDenied for each thing that is denied.
func (d Decision) Denials() (errs []error) {
	for _, f := range d {
		if f.Answer == Allow || f.Answer == NeedsApproval {
			continue
		}
		why, hint := "no rule permits it", "`cap policy explain` shows each rule's part; only a change of policy can allow it"
		const begin = "; `cap policy default` prints rules to start $CAP_HOME/policy.cedar from"
		switch {
		case slices.Contains(f.Rules, floorUnnamed):
			why = "a caller that is not the local user needs a rule that names it"
		case slices.Contains(f.Rules, floorBinary):
			why = "it is not among the allowed_binaries"
			hint = fmt.Sprintf(`add the rule: permit (principal, action == Action::"bind", resource == Binary::%q)`, strings.TrimPrefix(f.What, theBinary)) + begin
		case slices.Contains(f.Rules, floorOutside):
			why = "it is outside the working folder, and no rule names it"
			hint = `name it in a rule such as: permit (principal, action, resource is Mount) when { resource.path like "/data/*" }` + begin
		case len(f.Rules) > 0:
			why = fmt.Sprint("see ", strings.Join(f.Rules, ", "))
		}
		errs = append(errs, fault.New(fault.PolicyDenied, "policy denies %s: %s", f.What, why).WithHint("%s", hint))
	}
	return errs
}

// Err is the first denial, if there is one.
func (d Decision) Err() error {
	if denials := d.Denials(); len(denials) > 0 {
		return denials[0]
	}
	return nil
}
