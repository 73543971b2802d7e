package bytecode

import (
	"bytes"
	"testing"
)

func TestBatchesDependOnlyOnTheSources(t *testing.T) {
	var sources []Source
	for _, name := range []string{"d", "b", "a", "c", "e", "f", "h", "g"} {
		sources = append(sources, Source{Path: name, Size: batchSize / 3})
	}
	sources = append(sources, Source{Path: "empty"}, Source{Path: "huge", Size: maxSource + 1})
	var got string
	for _, sources := range batch(sources) {
		for _, source := range sources {
			got += source.Path
		}
		got += " "
	}
	if got != "ab cd ef gh " {
		t.Errorf("got %q", got)
	}
}

func FuzzSplitFrames(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, []byte("code")), nil), 2)
	f.Add([]byte{255, 255, 255, 255}, 1)
	f.Fuzz(func(t *testing.T, stream []byte, count int) {
		frames, err := splitFrames(stream, count)
		if err != nil {
			return
		}
		var again []byte
		for _, frame := range frames {
			again = appendFrame(again, frame)
		}
		if len(frames) != count || !bytes.Equal(again, stream) {
			t.Errorf("%q was read as %q", stream, frames)
		}
	})
}
