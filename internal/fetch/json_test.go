package fetch

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCheckJSON(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "0" + strings.Repeat("}", depth) }
	for text, passes := range map[string]bool{
		`[1,2,3]`: true, `[1,2,3,4]`: false, `{"a":[1,2],"b":[3,4]}`: false, `[{"a":1,"b":2,"c":3,"d":4}]`: true,
		`["\",,,,[[[["]`: true, `["\\",2,3,4]`: false, `]],"`: true, nested(maxNesting): true, nested(maxNesting + 1): false,
	} {
		if err := CheckJSON([]byte(text), 3); (err == nil) != passes {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

func FuzzCheckJSON(f *testing.F) {
	f.Add([]byte(`[1,"a\",",{"b":[]}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var list []json.RawMessage
		if CheckJSON(text, 3) == nil && json.Unmarshal(text, &list) == nil && len(list) > 3 {
			t.Errorf("%d elements passed", len(list))
		}
	})
}
