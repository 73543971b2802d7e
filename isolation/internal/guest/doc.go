// Package guest works out what a Linux guest finds, which is the same on every
// backend: its user, its command and where things are mounted.
package guest
