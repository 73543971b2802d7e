// Package tree lays out a package and all that it requires in node_modules
// folders, as npm does: each as near the top as it can go without changing
// what another package loads.
package tree
