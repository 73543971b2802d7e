// Package headroom puts off a command's first garbage collection until its heap
// reaches 16 MB. Package initialization alone nearly fills the default 4 MB, and
// the collection that follows would cost a warm run a seventh of its time.
//
// It is a package of its own so that it is initialized before those that allocate.
package headroom
