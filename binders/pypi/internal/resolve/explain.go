package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// deadEnd is why a partial solution cannot be completed.
type deadEnd struct {
	// blame names the projects whose picks, together, rule out every solution.
	blame map[string]bool
	// clashOn is the project whose pick a later demand did not allow, if that is all.
	clashOn string

	code    fault.Code
	problem string
	demands []*demand
	hint    string
}

const (
	hintRuntime = "try another version, or another Python with --runtime"
	hintVersion = "try another version, or --no-deps to bind the wheel alone"
)

func (e *deadEnd) Error() string {
	var chains []string
	for _, d := range e.demands {
		if d.by != nil {
			chains = append(chains, d.chain())
		}
	}
	if len(chains) == 0 {
		return e.problem
	}
	return e.problem + " (" + strings.Join(chains, "; ") + ")"
}

// chain reads "app 1.0 -> lib 2.1 -> leaf>=3".
func (d *demand) chain() string {
	links := []string{d.String()}
	for ; d.by != nil; d = d.parent {
		links = append(links, d.by.String())
	}
	slices.Reverse(links)
	return strings.Join(slices.Compact(links), " -> ")
}

func blaming(names ...string) map[string]bool {
	blame := map[string]bool{}
	for _, name := range names {
		blame[name] = true
	}
	return blame
}

func flawed(r *release, flaw string, d *demand) *deadEnd {
	return &deadEnd{
		blame: blaming(r.File.Name), code: fault.Unsupported, hint: hintRuntime,
		problem: r.String() + " " + flaw, demands: []*demand{d},
	}
}

func needsURL(d *demand) *deadEnd {
	return &deadEnd{
		blame: blaming(d.causes...), code: fault.Unsupported, hint: hintVersion,
		problem: d.Name + " is required from a URL, and only indexes are used", demands: []*demand{d},
	}
}

func clash(d *demand, picked *release, earlier []*demand) *deadEnd {
	return &deadEnd{
		blame: blaming(append(slices.Clip(d.causes), d.Name)...), clashOn: d.Name,
		code: fault.Unsupported, hint: hintVersion,
		problem: fmt.Sprintf("%s conflicts with %s", d, picked), demands: append(slices.Clip(earlier), d),
	}
}

// nothingFits explains why a project has no candidate at all.
func (s *search) nothingFits(p *project, demands []*demand) *deadEnd {
	name, versions := demands[0].Name, wanted(demands)
	end := &deadEnd{code: fault.Unsupported, demands: demands, hint: hintRuntime}
	newest := func(holds func(*offer) bool) *offer {
		if i := slices.IndexFunc(p.offers, func(o *offer) bool { return versions.Contains(o.version) && holds(o) }); i >= 0 {
			return p.offers[i]
		}
		return nil
	}
	yanked := newest((*offer).fits)
	native := newest(func(o *offer) bool { return o.tagRank != foreign })
	anywhere := newest(func(*offer) bool { return true })
	switch {
	case p.missing != nil:
		end.code, end.problem, end.hint = fault.NotFound, p.missing.Error(), fault.From(p.missing).Hint
	case len(p.offers) == 0:
		end.problem = name + " has no wheels, and source archives are never built"
		end.hint = "build a wheel yourself, then give its path or publish it on an index"
	case yanked != nil:
		end.problem = fmt.Sprintf("%s is yanked, and nothing else fits", yanked)
		end.hint = fmt.Sprintf("pin it exactly to use it anyway: %s==%s", name, yanked.version)
	case native != nil:
		end.problem = native.String() + " " + s.wrongPython(native.file.RequiresPython)
	case anywhere != nil:
		end.problem = fmt.Sprintf("%s has no wheel for Python %s on this platform, only such as %s",
			anywhere, s.python, anywhere.file.Filename)
	default:
		end.problem = fmt.Sprintf("no wheel of %s matches %s; the newest is %s", name, versions, p.offers[0].version)
		end.hint = hintVersion
		if len(demands) == 1 {
			end.code = fault.NotFound
		}
		if demands[0].by == nil {
			end.hint = "ask for a version that has a wheel"
		}
	}
	return end
}

// within adds the chain that led to a failed read.
func within(d *demand, err error) error {
	if d.by == nil {
		return err
	}
	return fmt.Errorf("%w (%s)", err, d.chain())
}

func tooHard(work string, limit int) error {
	return fault.New(fault.TooLarge, "gave up resolving after "+work, limit).
		WithHint("ask for an exact version or fewer extras, or use --no-deps")
}
