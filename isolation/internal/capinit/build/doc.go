// Command build compiles the init for each architecture into a folder, and notes
// there which compiler and source gave it. The same two give the same bytes.
package main
