// Package faulttest has the ways in which a server fails, for tests of its clients.
package faulttest
