// Package tarball checks a package's tarball and rewrites it as a layer that
// holds the same files in the package's folder. The layer's bytes depend only
// on the tarball and that folder, so a lock can pin them.
package tarball
