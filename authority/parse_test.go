package authority

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseDestination(t *testing.T) {
	for text, want := range map[string]string{
		"API.Example.com.": "api.example.com", "db:5432": "db:5432", "::1": "::1", "[::1]": "::1", "[0::1]:80": "[::1]:80", "::ffff:10.0.0.1": "10.0.0.1",
	} {
		if got, err := ParseDestination(text); err != nil || got.String() != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "*", "*.example.com", "https://example.com", "example.com/x", "me@example.com", "a:0", "a:65536", "a:http", ":80", "a..b",
		"2130706433", "127.1", "0x7f.0x1", "010.0.0.1", "fe80::1%eth0", "bücher.example", "a b",
	} {
		if got, err := ParseDestination(text); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func TestParseSecret(t *testing.T) {
	for text, want := range map[string]string{
		"T=env:V": "{T env:V }", "T=env:V@api.example:8443": "{T env:V api.example:8443}",
		"T=file:/home/a@b/key": "{T file:/home/a@b/key }", "T=file:key@[::1]:1": "{T file:key [::1]:1}",
	} {
		if got, err := ParseSecret(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"T=hunter2", "hunter2", "=env:hunter2", "T=env:", "T=hunter2@*", "T=env:hunter2@https://api.example/"} {
		if _, err := ParseSecret(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParseDestination(f *testing.F) {
	f.Add("[::1]:80")
	f.Fuzz(func(t *testing.T, text string) {
		if first, err := ParseDestination(text); err == nil {
			if again, err := ParseDestination(first.String()); err != nil || again != first {
				t.Errorf("%q gives %v, then %v, %v", text, first, again, err)
			}
		}
	})
}
