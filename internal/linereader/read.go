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
		for {
			line, err := next(reader, most)
			if len(line) <= most {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			if (len(line) > most || len(bytes.TrimSpace(line)) > 0) && !yield(line, nil) {
				return
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
		}
	}
}

// next joins a long line's parts once, as a slice that grew would be copied many times.
func next(reader *bufio.Reader, most int) ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := reader.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if size <= most {
			if full {
				part = bytes.Clone(part)
			}
			parts, size = append(parts, part), size+len(part)
		}
		if !full {
			return bytes.Join(parts, nil), err
		}
	}
}
