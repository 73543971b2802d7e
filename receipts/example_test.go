package receipts_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/receipts"
)

func ExampleVerify() {
	key, err := receipts.ParseKey("test-log+e2a8b987+Aeb/wrDMh+K6ePnsCa8tCZ1VGdZrekcn981a3lu8RTNz")
	if err != nil {
		log.Fatal(err)
	}
	trust := receipts.Trust{Keys: []receipts.Key{key}}
	bundle, err := os.ReadFile("testdata/format1/rotated.bundle")
	if err != nil {
		log.Fatal(err)
	}

	report, err := receipts.Verify(bytes.NewReader(bundle), trust)
	fmt.Println(report.Records, err)
	edited := bytes.Replace(bundle, []byte(`"actor":"b`), []byte(`"actor":"x`), 1)
	_, err = receipts.Verify(bytes.NewReader(edited), trust)
	fmt.Println(err)
	// Output:
	// 11 <nil>
	// record 4 of the receipt log is bad: it is not what was signed
}
