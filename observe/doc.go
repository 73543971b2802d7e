// Package observe holds what was established about a run, as opposed to what was
// asked for: who signed its content, the controls that held, what it used and touched.
package observe
