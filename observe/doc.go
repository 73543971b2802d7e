// Package observe holds what was measured about a run, as opposed to what was
// asked for: the controls that held, the resources used, and the files changed.
package observe
