package starter_test

import (
	"fmt"
	"io/fs"

	"github.com/capbroker/capbroker/index/starter"
)

func Example() {
	files, _ := fs.Glob(starter.FS, "csv/to-json/*")
	for _, name := range files {
		fmt.Println(name)
	}
	// Output:
	// csv/to-json/attachments.py
	// csv/to-json/capability.yaml
	// csv/to-json/csv_data.py
	// csv/to-json/records.py
}
