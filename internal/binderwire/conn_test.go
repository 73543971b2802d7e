package binderwire

import (
	"bytes"
	"io"
	"testing"
)

// FuzzReceive holds that a message's bytes come whole or not at all, and are never read as messages.
func FuzzReceive(f *testing.F) {
	f.Add([]byte("{\"method\":\"put\",\"size\":3}\nabc{\"result\":null}\n"))
	f.Add([]byte("{\"method\":\"put\",\"size\":-1}\n"))
	f.Add([]byte("\r\n{\"error\":{},\"size\":9}\nshort"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reading, skipping := New(bytes.NewReader(stream), nil), New(bytes.NewReader(stream), nil)
		for {
			m, err := reading.Receive()
			same, otherErr := skipping.Receive()
			if (err == nil) != (otherErr == nil) || m.Method != same.Method {
				t.Fatalf("read %v (%v), but after a skip %v (%v)", m, err, same, otherErr)
			}
			if err != nil {
				return
			}
			if body, err := io.ReadAll(reading.Body()); (err == nil) != (int64(len(body)) == m.Size) {
				t.Fatalf("%d of %d bytes, and the error %v", len(body), m.Size, err)
			}
		}
	})
}
