package wire

import (
	"encoding/binary"
	"io"
)

// Lend begins Stdin with up to a page, possibly empty, that its source still
// holds. It returns how much of that the guest read, once it has read all or gone.
func Lend(stdin *Stream, start []byte) (int, error) {
	if _, err := stdin.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(start))), start...)); err != nil || len(start) == 0 {
		return 0, err
	}
	return readCount(stdin)
}

// Borrow is the init's side of Lend.
func Borrow(stdin *Stream, offer func(start []byte) (taken int)) error {
	count, err := readCount(stdin)
	if err != nil || count == 0 {
		return err
	}
	start := make([]byte, count)
	if _, err := io.ReadFull(stdin, start); err != nil {
		return err
	}
	_, err = stdin.Write(binary.BigEndian.AppendUint16(nil, uint16(offer(start))))
	return err
}

func readCount(from io.Reader) (int, error) {
	var count [2]byte
	_, err := io.ReadFull(from, count[:])
	return int(binary.BigEndian.Uint16(count[:])), err
}
