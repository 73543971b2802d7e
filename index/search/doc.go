// Package search ranks the contracts of a catalog against a request in English,
// and says of each why it matches and whether it is sure enough to run.
//
// It uses no network and no model, and the same catalog gives the same answer.
package search
