// Package yamledit sets one value in a YAML file, and keeps its comments and order.
package yamledit
