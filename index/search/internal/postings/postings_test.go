package postings

import (
	"fmt"
	"slices"
	"testing"
)

func sample() []byte {
	var b Builder
	b.Add("a", []byte("first"))
	b.Post("pear", 1)
	b.Add("b", []byte("second"))
	b.Post("pear", 255)
	b.Post("peach", 2)
	b.Post("plum", 3)
	data, _ := b.Bytes("key")
	return data
}

func TestRoundTrip(t *testing.T) {
	data := sample()
	f, _ := Read(data, "key")
	doc, weight := f.Lookup("pear").At(1)
	got := fmt.Sprintln(f.Len(), f.ID(doc), f.Record(doc), weight, f.Has("a"), f.Has("c"), f.Lookup("pea").Len(), slices.Collect(f.Terms("pe")))
	if got != "2 b second 255 true false 0 [peach pear]\n" {
		t.Error(got)
	}
	if _, ok := Read(data, "other"); ok {
		t.Error("another key is accepted")
	}
	for length := range data {
		if _, ok := Read(data[:length], "key"); ok {
			t.Errorf("%d of %d bytes are accepted", length, len(data))
		}
	}
}

// FuzzRead checks that no damage makes a read go out of bounds.
func FuzzRead(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(_ *testing.T, data []byte) {
		file, _ := Read(data, "key")
		for doc := range file.Len() {
			file.Has(file.ID(doc) + file.Record(doc))
		}
		for term := range file.Terms("") {
			for i := range file.Lookup(term).Len() {
				file.Lookup(term).At(i)
			}
		}
	})
}
