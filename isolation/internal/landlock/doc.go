// Package landlock closes the ways out of a grant that a mount leaves open: a
// named pipe takes writes through a read-only one, and a socket takes connections
// through any.
package landlock
