// Bench times cap against its peers, and prints a Markdown table of medians and 99th percentiles.
//
//	go run ./bench                  every case
//	go run ./bench -targets         those that have a target
//	go run ./bench -list            the names of the cases
//	go run ./bench -runs 5 pandas   those whose names match a regular expression
//
// It needs root and what .ci/install installs. It builds cap, and starts its own
// registry, index and Docker Engine. Only the index's wheels come from the network.
//
// The two sides of a case take turns, after one untimed turn each, and every run's
// output is checked. A case that fails is reported, and the others still run.
// To add a case, add an entry to cases in cases.go, or a line to smallJobs in sweep.go.
package main
