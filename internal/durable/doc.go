// Package durable makes what was written outlast a loss of power.
package durable
