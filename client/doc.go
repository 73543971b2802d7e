// Package client calls a broker that cap serve is serving.
//
// A failure that the server reports is a *fault.Error. One whose code is
// ops.Overloaded means that nothing was done; the client never retries by itself.
package client
