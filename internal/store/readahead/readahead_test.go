package readahead

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestBytesComeBeforeTheError(t *testing.T) {
	for _, size := range []int{0, 1, chunkSize, 3*depth*chunkSize + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		r := New(io.MultiReader(iotest.HalfReader(bytes.NewReader(content)), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if got, err := io.ReadAll(r); !bytes.Equal(got, content) || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("of %d bytes it gave %d, and %v", size, len(got), err)
		}
		r.Close()
	}
}

func TestCloseLeavesTheRestUnread(t *testing.T) {
	const size = 100 * chunkSize
	source := &io.LimitedReader{R: rand.NewChaCha8([32]byte{}), N: size}
	New(source).Close()
	if read := size - source.N; read > (depth+1)*chunkSize {
		t.Errorf("it read %d bytes", read)
	}
}
