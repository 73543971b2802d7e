// Package conformance tests a binder, or a sandbox backend, by what it does.
//
// RunProtocol holds a program to the binder protocol, RunBinder holds any binder
// to its contract through a real registry, and RunBackend proves each control from
// inside a guest. None needs a network. Each gives a Report, which a Go test hands
// to Report.Test. A check that could not run is never a pass.
package conformance
