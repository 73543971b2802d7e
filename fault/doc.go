// Package fault gives every failure a stable code, a cause and a next step.
package fault
