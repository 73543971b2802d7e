// Package ops is the one table of the operations that a broker serves to callers
// it does not trust. MCP, HTTP and JSON-RPC only carry its requests and responses.
package ops
