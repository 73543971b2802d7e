// Package probe asks an image's interpreter what it is, and works out from the
// answer which wheels fit it.
package probe
