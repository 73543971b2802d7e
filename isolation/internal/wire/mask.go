package wire

import (
	"io"
	"math/rand/v2"
)

// Key is the first thing that the broker sends. Unless it is zero, all that the
// init sends is XORed with its ChaCha8 stream, so that a runtime's log of the
// container's stdout gives away none of the guest's output.
type Key [32]byte

// Mask returns what hides the init's next bytes in place, or reveals them.
func (k Key) Mask() func([]byte) {
	if k == (Key{}) {
		return func([]byte) {}
	}
	source, pad := rand.NewChaCha8(k), make([]byte, 4<<10)
	return func(text []byte) {
		for len(text) > 0 {
			n, _ := io.ReadFull(source, pad[:min(len(pad), len(text))])
			for i, b := range pad[:n] {
				text[i] ^= b
			}
			text = text[n:]
		}
	}
}
