// Package rig gives a test the real store, registry and sandboxes, in a home of its own.
package rig
