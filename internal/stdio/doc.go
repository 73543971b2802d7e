// Package stdio carries a guest process's streams over pipes, so that the guest
// never holds a descriptor of the caller's.
package stdio
