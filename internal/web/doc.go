// Package web is the console that cap serve offers to people: pages that the server
// renders from embedded files, for the bearers of the API's tokens.
package web
