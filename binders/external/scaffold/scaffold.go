package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/fault"
)

//go:embed shared golang/main.go golang/*.tmpl python/*.py
var sources embed.FS

const module = "github.com/capbroker/capbroker"

// Project is a binder that was written.
type Project struct {
	Dir      string `json:"dir"`
	Scheme   string `json:"scheme"`
	Language string `json:"language"`
	// Steps are the commands that register, run and check it, from within Dir.
	Steps []string `json:"steps"`
}

// Write makes a binder in dir, which must be new or empty. Its scheme is the folder's
// name, less any "-binder", and must not be taken. The language is "go" or "python".
func Write(dir, language string, taken []binder.Info) (Project, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	p := Project{Dir: dir, Scheme: strings.TrimSuffix(strings.ToLower(filepath.Base(absolute)), "-binder"), Language: language}
	if err := external.CheckScheme(p.Scheme); err != nil {
		return p, fault.New(fault.Usage, "%w", err).WithHint("the folder's name is the scheme: a letter, then letters, digits and -")
	}
	if err := external.CheckDistinct(binder.Info{ID: "example/" + p.Scheme, Substrate: p.Scheme, Scheme: p.Scheme}, taken); err != nil {
		return p, fault.From(err).WithHint("give the folder another name")
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, fault.New(fault.Conflict, "%s is not an empty folder", dir).WithHint("name a new one")
	}
	files := map[string]string{"README.md": "shared/README.md.tmpl", "scripts/greet.sh": "shared/scripts/greet.sh"}
	program, source := "./binder.py", "binder.py"
	switch language {
	case "python":
		files[source] = "python/scripts_binder.py"
	case "go":
		program, source = "./binder", "main.go"
		files[source], files["go.mod"] = "golang/main.go", "golang/go.mod.tmpl"
		p.Steps = []string{"go mod tidy", "CGO_ENABLED=0 GOOS=linux go build -o binder ."}
	default:
		return p, fault.New(fault.Usage, "there is no binder to start from in %q", language).WithHint("give go or python")
	}
	command, locator := program+" --runtime sh --mount ./scripts:/scripts", p.Scheme+":greet"
	p.Steps = append(p.Steps, "cap binders add "+command, "cap run "+locator+" --approve",
		"cap conformance binder "+command+" --locator "+locator+" --expect 'Hello, world!' --strict --move 'echo >>scripts/greet.sh'")

	fill := strings.NewReplacer("myscheme", p.Scheme, "{{steps}}", strings.Join(p.Steps, "\n"), "{{source}}", source, "{{requirement}}", requirement())
	for name, from := range files {
		content, err := sources.ReadFile(from)
		if err == nil {
			err = writeFile(filepath.Join(dir, name), []byte(fill.Replace(string(content))))
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if bytes.HasPrefix(content, []byte("#!")) {
		mode = 0o777
	}
	return os.WriteFile(name, content, mode)
}

// requirement is the part of a go.mod that names this very cap: a release if it was
// built from one, and else its checkout. Without either, go mod tidy takes the latest.
func requirement() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			// A release archive is built in a clone, so it has its tag and no checksum.
			tagged := m.Replace == nil && m.Version == semver.Canonical(m.Version) && semver.Prerelease(m.Version) == ""
			if m.Path == module && m.Version != "" && (m.Sum != "" || tagged) {
				return "require " + module + " " + m.Version
			}
		}
	}
	_, thisFile, _, _ := runtime.Caller(0)
	checkout := filepath.Join(thisFile, "../../../..")
	if _, err := os.Stat(filepath.Join(checkout, "go.mod")); err != nil || !filepath.IsAbs(checkout) {
		return ""
	}
	return "require " + module + " v0.0.0\n\nreplace " + module + " => " + strconv.Quote(checkout)
}
