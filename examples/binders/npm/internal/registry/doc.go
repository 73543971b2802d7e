// Package registry is a client of npm registries. It finds releases, downloads
// their tarballs against the registry's hashes, and keeps each login to its host.
package registry
