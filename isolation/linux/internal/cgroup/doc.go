// Package cgroup gives one guest its own control groups, on cgroup v1 or v2.
package cgroup
