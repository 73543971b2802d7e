package linereader

import (
	"slices"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	const most = 16
	f.Add("\uFEFFa\r\n\n \nb")
	f.Add(strings.Repeat(" ", 200_000) + "a\nb\n")
	f.Fuzz(func(t *testing.T, in string) {
		var got, want []string
		for line := range strings.Lines(in) {
			if bare := strings.TrimPrefix(line, "\uFEFF"); len(line) > most {
				want = append(want, line[:most+1])
			} else if strings.TrimSpace(bare) != "" {
				want = append(want, bare)
			}
		}
		for line, err := range Read(strings.NewReader(in), most) {
			if err != nil || len(line) > most+64<<10 {
				t.Fatalf("got %d bytes, %v", len(line), err)
			}
			got = append(got, string(line[:min(len(line), most+1)]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
