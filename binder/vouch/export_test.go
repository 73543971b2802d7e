package vouch

import "time"

// Later moves a verifier's clock on.
func (v *Verifier) Later(by time.Duration) { v.now = func() time.Time { return time.Now().Add(by) } }

// SetPatience keeps tests from depending on how busy the machine is.
func (v *Verifier) SetPatience(patience time.Duration) { v.patience = patience }
