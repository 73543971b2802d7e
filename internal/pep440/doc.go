// Package pep440 orders Python versions and matches them against specifiers.
package pep440
