// Package registrytest is an npm registry on loopback, for tests.
package registrytest
