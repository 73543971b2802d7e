package cli

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestACellIsNeverAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		"  =1": "'  =1", "\u00a0=1": "'\u00a0=1", "\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`,
		"a;=1;\"+2": "a;'=1;'\"+2", "a,=1": "a,'=1",
		"pypi:x>=2,<3": "pypi:x>=2,<3", "zoë@example": "zoë@example", "": "",
	} {
		if got := spreadsheetText(cell); got != want {
			t.Errorf("%q became %q, want %q", cell, got, want)
		}
	}
	if long := spreadsheetText("a" + strings.Repeat("é", 40_000)); len(long) > 32_767 || !utf8.ValidString(long) || !strings.HasSuffix(long, "é…") {
		t.Errorf("a long cell has %d bytes", len(long))
	}
}
