// Package compose plans a chain of abilities from their contracts alone. It says
// how each step's input is made from the output before it, and runs nothing.
package compose
