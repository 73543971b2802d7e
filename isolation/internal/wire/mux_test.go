package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

func pair(t *testing.T) (a, b *Mux, accepted chan *Stream, cut func() error) {
	one, other := net.Pipe()
	t.Cleanup(func() { _ = one.Close() })
	a, b, accepted = New(one, one), New(other, other), make(chan *Stream, 1)
	for _, m := range []*Mux{a, b} {
		go func() { _ = m.Serve(func(s *Stream) { accepted <- s }) }()
	}
	return a, b, accepted, one.Close
}

func noise(size int) []byte {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(text)
	return text
}

func send(s *Stream, text []byte) {
	_, _ = s.Write(text)
	_ = s.CloseWrite()
}

func TestAnUnreadStreamHoldsUpOnlyItself(t *testing.T) {
	a, b, accepted, _ := pair(t)
	text := noise(5*window + 1)
	go send(a.Stream(Stdout), text)
	go send(a.Connect(), text)
	for _, s := range []*Stream{<-accepted, b.Stream(Stdout)} {
		if got, err := io.ReadAll(s); err != nil || !bytes.Equal(got, text) {
			t.Errorf("stream %d gave %d bytes and %v", s.id, len(got), err)
		}
	}
}

func TestARefusalFailsTheWriter(t *testing.T) {
	a, b, _, _ := pair(t)
	_ = b.Stream(Stdout).CloseRead()
	if _, err := a.Stream(Stdout).Write(noise(window + 1)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the write gave %v", err)
	}
}

func TestALostConnectionIsNotAnEnd(t *testing.T) {
	a, b, _, cut := pair(t)
	_, _ = a.Stream(Stdout).Write([]byte("part"))
	_ = cut()
	if got, err := io.ReadAll(b.Stream(Stdout)); string(got) != "part" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("read %q and %v", got, err)
	}
}

func TestMaskDoesNotDependOnHowBytesAreSplit(t *testing.T) {
	text, key := noise(10_000), Key{1, 2}
	masked := bytes.Clone(text)
	key.Mask()(masked)
	if bytes.Contains(masked, text[:8]) {
		t.Fatal("the text shows")
	}
	reveal := key.Mask()
	for i := 0; i < len(masked); i += 7 {
		reveal(masked[i:min(i+7, len(masked))])
	}
	if !bytes.Equal(masked, text) {
		t.Error("the text did not come back")
	}
}

func FuzzServe(f *testing.F) {
	var frames bytes.Buffer
	m := New(nil, &frames)
	send(m.Connect(), []byte("text"))
	f.Add(frames.Bytes())
	for range 5 {
		_ = m.send(data, Stdout, LargestFrame, make([]byte, LargestFrame))
	}
	f.Add(frames.Bytes())
	f.Fuzz(func(t *testing.T, frames []byte) {
		m := New(bytes.NewReader(frames), io.Discard)
		_ = m.Serve(func(*Stream) {})
		for id, s := range m.open {
			if s.unread.Len() > window || s.readErr == nil {
				t.Errorf("stream %d holds %d bytes, and ends with %v", id, s.unread.Len(), s.readErr)
			}
		}
	})
}
