package authority

import "slices"

// Grants is what a caller opens up for one run. The zero value grants nothing.
type Grants struct {
	Mounts []Mount           `json:"mounts,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
}

// Mount shows a host file or folder to the guest.
type Mount struct {
	Host     string `json:"host"`
	Guest    string `json:"guest"`
	Writable bool   `json:"writable"`
}

// Empty reports whether nothing is granted.
func (g Grants) Empty() bool { return len(g.Mounts) == 0 && len(g.Env) == 0 }

// ChangesWorld reports whether a run with these grants can leave effects
// outside its sandbox.
func (g Grants) ChangesWorld() bool {
	return slices.ContainsFunc(g.Mounts, func(m Mount) bool { return m.Writable })
}

// Effects lists what the grants allow.
func (g Grants) Effects() (effects []Effect) {
	if len(g.Env) > 0 {
		effects = append(effects, EnvironmentRead)
	}
	if len(g.Mounts) > 0 {
		effects = append(effects, FilesystemRead)
	}
	if g.ChangesWorld() {
		effects = append(effects, FilesystemWrite)
	}
	return effects
}
