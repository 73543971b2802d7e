// Package mcp carries the operation table over the Model Context Protocol, on
// stdio and streamable HTTP.
package mcp
