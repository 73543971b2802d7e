// Package simple is a client of Python's simple repository API, in JSON and HTML.
package simple
