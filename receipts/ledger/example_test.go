package ledger_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func Example() {
	dir, err := os.MkdirTemp("", "ledger")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	book, err := ledger.Open(dir)
	check(err)
	defer func() { check(book.Close()) }()

	r := &receipts.Receipt{ID: receipts.NewID(), Locator: "oci:busybox:1.36"}
	r.Conclude(receipts.Failed, receipts.Interrupted, time.Now())
	check(book.Begin(r))
	// The guest runs here.
	r.Conclude(receipts.Completed, "", time.Now())
	check(book.Append(r))

	for entry, err := range book.List(ledger.Query{}) {
		check(err)
		fmt.Println(entry.Index, entry.Receipt.Locator, entry.Receipt.State)
	}
	report, err := book.Verify()
	check(err)
	fmt.Println("verified:", report.Records)
	// Output:
	// 0 oci:busybox:1.36 completed
	// verified: 1
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
