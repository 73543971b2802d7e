// Package registry is the one path from a locator to a receipt: it binds,
// validates, authorizes, launches and records.
package registry
