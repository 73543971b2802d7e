package guest

import "testing"

func FuzzParse(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x02\x00\x00\x00ok\x01\x00\x00\x00\xff\xff\xff\xffcut short"))
	f.Fuzz(func(t *testing.T, stdout []byte) {
		answers, rest := Parse(stdout)
		total := len(rest)
		for _, answer := range answers {
			total += headerBytes + len(answer.Text)
		}
		if total != len(stdout) {
			t.Errorf("%d bytes became %d", len(stdout), total)
		}
	})
}
