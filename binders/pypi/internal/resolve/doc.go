// Package resolve chooses one wheel for a requirement and for everything that
// it needs, for one interpreter.
//
// It takes the newest release of each project in the order that they are first
// required. At a dead end it goes straight back to the latest choice that is to
// blame, and a project that keeps losing to earlier choices is moved ahead of
// them, so that it is not driven back to a release from years ago.
package resolve
