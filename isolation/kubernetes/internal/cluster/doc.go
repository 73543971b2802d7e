// Package cluster makes, watches, attaches to and deletes the pods of one namespace.
// It has its own small Pod, as k8s.io/api would slow the start of every command.
package cluster
