// Package native binds functions that are compiled into cap, as "native:text/slugify",
// and provides a few pure ones that need no download.
package native
