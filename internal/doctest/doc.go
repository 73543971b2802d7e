// Package doctest reads the project's Markdown pages, so that tests can check
// and run what they show.
package doctest
