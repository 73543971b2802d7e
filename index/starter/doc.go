// Package starter holds the abilities that cap knows with no configuration: short
// Python adapters over pinned, well-known packages.
//
// Each has its contract in abilities/ID/capability.yaml. The adapters are in
// python/, where abilities share them.
package starter
