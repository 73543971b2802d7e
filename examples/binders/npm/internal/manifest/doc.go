// Package manifest reads what a package.json says about installing a package:
// what it requires, where it can run, and which commands it has.
package manifest
