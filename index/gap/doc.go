// Package gap specifies an ability that a search did not find, and starts a
// project that builds it.
package gap
