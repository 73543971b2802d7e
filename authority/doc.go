// Package authority names what a run may do: the effects that an artifact
// declares, the grants that a caller gives it, and the limits that bound it.
package authority
