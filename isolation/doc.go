// Package isolation is the contract between the registry and a sandbox backend.
package isolation
