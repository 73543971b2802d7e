package linereader

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// Read yields each line that is not blank, with its ending and without a byte order
// mark. Of a line that is over most bytes, it keeps only enough to tell that it is.
func Read(in io.Reader, most int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := bufio.NewReaderSize(in, 64<<10)
		var line []byte
		for {
			part, err := reader.ReadSlice('\n')
			if len(line) <= most {
				line = append(line, part...)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if len(line) <= most {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			if (len(line) > most || len(bytes.TrimSpace(line)) > 0) && !yield(line, nil) {
				return
			}
			if line = nil; err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
		}
	}
}
