package authority

import (
	"maps"
	"slices"
)

// Grants is what a caller opens up for one run. The zero value grants nothing.
type Grants struct {
	Mounts  []Mount           `json:"mounts,omitempty"`
	Net     []Destination     `json:"net,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets []Secret          `json:"secrets,omitempty"`
}

// Mount shows a host file or folder to the guest.
type Mount struct {
	Host     string `json:"host"`
	Guest    string `json:"guest"`
	Writable bool   `json:"writable"`
}

// Empty reports whether nothing is granted.
func (g Grants) Empty() bool { return len(g.Effects()) == 0 }

// Variables lists the names in Env, in order.
func (g Grants) Variables() []string { return slices.Sorted(maps.Keys(g.Env)) }

// ChangesWorld reports whether a run with these grants can leave effects
// outside its sandbox.
func (g Grants) ChangesWorld() bool { return g.writes() || len(g.Net) > 0 }

func (g Grants) writes() bool {
	return slices.ContainsFunc(g.Mounts, func(m Mount) bool { return m.Writable })
}

// Effects lists what the grants allow, in no order.
func (g Grants) Effects() (effects []Effect) {
	for effect, allowed := range map[Effect]bool{
		EnvironmentRead: len(g.Env) > 0, FilesystemRead: len(g.Mounts) > 0, FilesystemWrite: g.writes(),
		NetworkConnect: len(g.Net) > 0, SecretsRead: len(g.Secrets) > 0,
	} {
		if allowed {
			effects = append(effects, effect)
		}
	}
	return effects
}
