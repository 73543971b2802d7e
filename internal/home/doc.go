// Package home finds and prepares the folder where cap keeps its state.
package home
