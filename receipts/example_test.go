package receipts_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/receipts"
)

func ExampleVerifier() {
	read := func(name string) []byte {
		content, err := os.ReadFile("testdata/format1/" + name)
		if err != nil {
			log.Fatal(err)
		}
		return content
	}
	verify := func(records []byte) (receipts.Report, error) {
		verifier, err := receipts.NewVerifier(string(read("public.key")), read("checkpoint"))
		if err != nil {
			return receipts.Report{}, err
		}
		for line := range bytes.Lines(records) {
			if _, _, err := verifier.Add(bytes.TrimSpace(line)); err != nil {
				return receipts.Report{}, err
			}
		}
		return verifier.Finish()
	}

	records := read("records.ndjson")
	report, err := verify(records)
	fmt.Println(report.Records, err)
	_, err = verify(bytes.Replace(records, []byte(`"unknown"`), []byte(`"completed"`), 1))
	fmt.Println(err)
	// Output:
	// 5 <nil>
	// record 4 of the receipt log is bad: it is not what was signed
}
