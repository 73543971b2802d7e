// Package filestamp tells that a file has changed, without reading it.
package filestamp
