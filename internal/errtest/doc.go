// Package errtest stops a test whose set-up has failed.
package errtest
