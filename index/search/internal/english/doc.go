// Package english reads a request or a description as terms: stems, each with
// its side of a conversion and whether it is negated.
package english
