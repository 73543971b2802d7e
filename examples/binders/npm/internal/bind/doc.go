// Package bind turns an npm locator into a binding.
package bind
