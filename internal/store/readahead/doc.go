// Package readahead lets the two halves of a copy run on two cores.
package readahead
