package index

import "testing"

func TestWhereALinkMayLead(t *testing.T) {
	const served, local = "https://a.test/x/index.json", "http://127.0.0.1:1/index.json"
	for _, c := range []struct{ parent, link, want string }{
		{"", "http://a.test/index.json", ""},
		{"", local, local},
		{served, "../more.json", "https://a.test/more.json"},
		{served, "/data/index.json", "https://a.test/data/index.json"},
		{served, "file:///data/index.json", ""},
		{served, local, ""},
		{local, "more.json", "http://127.0.0.1:1/more.json"},
		{local, "http://127.0.0.1:2/index.json", ""},
	} {
		if got, err := locate(c.link, c.parent); got != c.want || (err == nil) != (got != "") {
			t.Errorf("%s in %q leads to %q: %v", c.link, c.parent, got, err)
		}
	}
}
