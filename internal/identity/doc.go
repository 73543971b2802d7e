// Package identity decides which host user a guest is.
package identity
