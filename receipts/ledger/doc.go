// Package ledger keeps the signed log of receipts in a folder of its own, for
// any number of goroutines and processes at once.
//
// [Ledger.Begin] records an intent before a launch, and [Ledger.Append] replaces
// it with the receipt. If the process dies between the two, [Ledger.Recover]
// appends the intent itself, so that every launch has exactly one receipt.
// A server calls [Ledger.KeepJournal] first, which makes both writes cheaper.
package ledger
