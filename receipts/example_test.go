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
		key, err := receipts.ParseKey(string(read("public.key")))
		if err != nil {
			return receipts.Report{}, err
		}
		head := receipts.Head{Checkpoint: string(read("checkpoint")), Keys: []string{key.String()}}
		verifier, err := receipts.NewVerifier(head, receipts.Trust{Keys: []receipts.Key{key}})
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
