package pipconf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

// home gives a user with these files, and none of this machine's variables.
func home(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PIP_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"HOME": dir, "XDG_CONFIG_DIRS": dir + "/none:" + dir + "/xdg", "XDG_CONFIG_HOME": "", "VIRTUAL_ENV": dir + "/venv", "NETRC": "",
	} {
		t.Setenv(name, value)
	}
	for name, text := range files {
		name = filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	return dir
}

func TestPrecedence(t *testing.T) {
	dir := home(t, map[string]string{
		"xdg/pip/pip.conf":     "[global]\nindex-url = system\nclient-cert = ~/me.pem\n",
		".pip/pip.conf":        "[global]\nindex-url = legacy\nproxy = legacy\n",
		".config/pip/pip.conf": "[install]\nextra-index-url = a b\n[global]\nindex-url = user\nextra-index-url = c\n",
		"venv/pip.conf":        "[global]\ncert = venv\n[download]\nindex-url = other\n",
		"named.conf":           "[global]\nindex-url = named\nextra-index-url =\nno-index = True\n",
	})
	check := func(indexes ...string) Settings {
		t.Helper()
		settings, err := Load()
		if err != nil || !slices.Equal(settings.Indexes, indexes) {
			t.Errorf("Indexes = %q, %v; want %q", settings.Indexes, err, indexes)
		}
		return settings
	}
	if got := check("user", "a", "b").Network; got.ClientCert != dir+"/me.pem" || got.Proxy != "legacy" || got.CAFile != "venv" {
		t.Errorf("Network = %+v", got)
	}
	t.Setenv("PIP_CONFIG_FILE", dir+"/named.conf")
	if !check("named").NoIndex {
		t.Error("no-index was not read")
	}
	t.Setenv("PIP_INDEX_URL", "variable")
	t.Setenv("PIP_EXTRA_INDEX_URL", "x\ny")
	check("variable", "x", "y")
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_INDEX_URL", "")
	check("", "x", "y")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "[global]\nindex-url = https://u:p%23;@h/s\nextra-index-url =\n    a\n    b\n"
	for _, text := range []string{
		plain, "\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"),
		strings.ReplaceAll(plain, "\n", " \n\n# note\n"), strings.TrimSpace(plain),
		"[GLOBAL]\n  Index_URL: https://u:p%23;@h/s\n  --extra-index-url=a\n\t\t\tb",
	} {
		home(t, map[string]string{".config/pip/pip.conf": text})
		if settings, err := Load(); err != nil || !slices.Equal(settings.Indexes, []string{"https://u:p%23;@h/s", "a", "b"}) {
			t.Errorf("%q gives %q, %v", text, settings.Indexes, err)
		}
	}
}

func TestBrokenFileIsNamedAndNotQuoted(t *testing.T) {
	for _, text := range []string{"\nindex-url = secret", "[global]\nsecret", "[global]\n\x00s\x00e"} {
		home(t, map[string]string{".pip/pip.conf": text})
		_, err := Load()
		if !fault.Is(err, fault.Usage) || !strings.Contains(err.Error(), "pip.conf: line 2") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: error = %v", text, err)
		}
	}
}

func TestLogins(t *testing.T) {
	home(t, map[string]string{".netrc": "# machine commented login x\r\nmachine One.example login a password #b\r\n" +
		"macdef init\nmachine macro login x\n\nmachine two\n\tpassword \"c \\\"d\"\n\tlogin machine\ndefault login x password y\n"})
	logins := Logins()
	if len(logins) != 2 || logins["one.example"].String() != "a:%23b" || logins["two"].String() != "machine:c%20%22d" {
		t.Errorf("Logins = %v", logins)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[global]\nindex-url = a\n  b\nmachine a login \"b\" password c")
	f.Fuzz(func(t *testing.T, text string) {
		values := map[option]string{}
		_ = parseINI(text, values)
		for name := range values {
			if name.section == "" {
				t.Errorf("%q has no section", name.key)
			}
		}
		if parseNetrc(text)[""] != nil {
			t.Error("a login has no host")
		}
	})
}
