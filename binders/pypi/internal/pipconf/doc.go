// Package pipconf finds which indexes pip would use, and how it would reach them.
package pipconf
