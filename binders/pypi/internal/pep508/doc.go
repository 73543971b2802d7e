// Package pep508 reads Python requirements and evaluates their markers.
package pep508
