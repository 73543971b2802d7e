package rawjson

import (
	"bufio"
	"io"
	"sync"
)

// Parts is a JSON text in pieces, so that a large value is not copied into its envelope.
type Parts [][]byte

// Array joins the items that are not nil. It is nil if all are.
func Array(items []Parts) Parts {
	var array Parts
	for _, item := range items {
		if item != nil {
			array = append(append(array, []byte(",")), item...)
		}
	}
	if array == nil {
		return nil
	}
	array[0] = []byte("[")
	return append(array, []byte("]"))
}

// LineWriter writes one text to a line. It is safe for concurrent use.
type LineWriter struct {
	mu  sync.Mutex
	out *bufio.Writer
}

// NewLineWriter gives a line of the usual size to out in one write.
func NewLineWriter(out io.Writer) *LineWriter {
	return &LineWriter{out: bufio.NewWriterSize(out, 64<<10)}
}

// Send writes a whole line. After one fails, all do.
func (w *LineWriter) Send(text Parts) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, part := range text {
		_, _ = w.out.Write(part) // Flush has the error
	}
	_ = w.out.WriteByte('\n')
	return w.out.Flush()
}
