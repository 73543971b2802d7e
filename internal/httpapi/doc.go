// Package httpapi serves the operation table over HTTP, to the bearers of tokens.
package httpapi
