package postings

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"
)

func segmentOf(layout Layout, file []byte) *Segment {
	return &Segment{layout, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))}
}

func TestTheLargestSegmentIsTheSameWhetherMergedOrNot(t *testing.T) {
	whole, part := Layout{MostRecords, 2, []byte("whole")}, Layout{MostRecords / 16, 2, []byte("part")}
	direct, merged := NewBuilder(whole), NewBuilder(whole)
	for base := MostRecords - part.Records; base >= 0; base -= part.Records {
		smaller := NewBuilder(part)
		for offset := 0; offset < part.Records; offset += 5 {
			for b, at := range map[*Builder]int{direct: base + offset, smaller: offset} {
				b.SetTime(at, int64(-base-offset))
				b.Add(0, fmt.Sprint(offset), at)
				b.Add(0, fmt.Sprint(offset), at)
				b.Add(1, "all", at)
			}
		}
		if err := merged.Absorb(segmentOf(part, smaller.Encode()), base); err != nil {
			t.Fatal(err)
		}
	}
	file := direct.Encode()
	var found []int
	err := segmentOf(whole, file).Lookup(0, "4095", func(records List) { found = slices.Collect(records.Offsets) })
	if !bytes.Equal(file, merged.Encode()) || err != nil || len(found) != 16 || found[15] != MostRecords-1 {
		t.Errorf("the files differ, or it finds %v, %v", found, err)
	}
}

// The fuzzed bytes are sealed, as by one who has the key.
func FuzzBlock(f *testing.F) {
	f.Add([]byte("\x01a\x02\x00\x03"))
	f.Fuzz(func(t *testing.T, content []byte) {
		layout := Layout{16, 1, nil}
		table := make([]byte, firstBucket*wordBytes)
		start := uint64(len(table) + 2*wordBytes)
		sealed := append(slices.Clone(content), layout.seal(firstBucket, content)...)
		table = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(table, start), start+uint64(len(sealed)))
		_ = segmentOf(layout, append(table, sealed...)).Terms(0, func(_ string, records List) {
			for offset := range records.Offsets {
				if offset < 0 || offset >= layout.Records {
					t.Fatalf("it yields %d", offset)
				}
			}
		})
	})
}
