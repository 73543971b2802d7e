// Package rpc carries the operation table as JSON-RPC 2.0, one message to a line.
package rpc
