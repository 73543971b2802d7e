package workflow

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/native/files"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
)

const filesProvider = "files"

// verb is one thing that the files provider does.
type verb struct {
	name string
	// operands follow the path.
	operands                  []string
	writes, creates, previews bool
}

func verbs() []verb {
	return []verb{
		{name: "read"},
		{name: "list"},
		{name: "write", operands: []string{"TEXT"}, writes: true, creates: true},
		{name: "append", operands: []string{"TEXT"}, writes: true, creates: true},
		{name: "delete", writes: true},
		{name: "replace", operands: []string{"OLD", "NEW"}, writes: true, previews: true},
		{name: "yaml set", operands: []string{"KEY", "VALUE"}, writes: true, previews: true},
	}
}

func (v verb) usage() string {
	usage := strings.Join(append([]string{v.name, "PATH"}, v.operands...), " ")
	if v.name == "replace" {
		usage += " [--all]"
	}
	return usage
}

func filesUsage() (all []string) {
	for _, v := range verbs() {
		all = append(all, v.usage())
	}
	return all
}

func (c *checker) readFiles() {
	words := c.Args
	for _, v := range verbs() {
		for n := 1; n <= min(2, len(c.Args)); n++ {
			if strings.EqualFold(strings.Join(c.Args[:n], " "), v.name) {
				c.verb, words = &v, c.Args[n:]
			}
		}
	}
	if c.verb != nil && c.verb.name == "replace" && len(words) == 4 {
		// Anywhere else it could be the text itself.
		if c.all = words[3] == "--all"; c.all {
			words = words[:3]
		}
	}
	c.args = c.templates(words)
	if c.verb == nil {
		c.fail("", invalid("args must start with a verb of files").WithHint("its args are one of: %s", strings.Join(filesUsage(), "; ")))
	} else if len(words) != 1+len(c.verb.operands) {
		c.fail("", invalid("files %s takes %d words after it, not %d", c.verb.name, 1+len(c.verb.operands), len(words)).WithHint("its args are: %s", c.verb.usage()))
	}
}

// access is the file that a files step touches.
type access struct {
	// path is free of links. If a name in it has no value yet, it is the folder
	// that is written before that name.
	path string
	// grant is the path itself or, if that does not exist, the nearest folder that does.
	grant    string
	writable bool
	known    bool
}

// mount keeps the host's name, so that receipts show it.
func mount(host string, writable bool) authority.Mount {
	return authority.Mount{Host: host, Guest: host, Writable: writable}
}

func (c *command) access(s *scope, dryRun bool) (a access, err error) {
	const mostPathBytes = 4096
	a.writable = c.verb.writes && (!dryRun || !c.verb.previews)
	written, known, err := s.fill(c.args[0])
	switch a.known = known; {
	case err != nil:
		return a, err
	case known && written == "" || len(written) > mostPathBytes || strings.ContainsAny(written, "\x00\n"):
		return a, invalid("%.80q is not a path", written)
	case strings.HasPrefix(written+"/", "~/"):
		return a, invalid("no shell expands the ~ in %.80q", written).WithHint("write the path out")
	case known && c.verb.creates && strings.HasSuffix(written, "/"):
		return a, invalid("%.80q names a folder, not a file", written)
	}
	folder, name := filepath.Split(written)
	if info, err := os.Lstat(written); !known {
		a.path, a.grant = locate(folder)
	} else if err == nil && info.Mode()&fs.ModeSymlink != 0 && c.verb.name == "delete" {
		a.path, a.grant = locate(folder)
		a.path = filepath.Join(a.path, name)
	} else {
		a.path, a.grant = locate(written)
	}
	return a, nil
}

// locate resolves as much of a path as exists, and gives that part too.
func locate(written string) (path, existing string) {
	resolved, err := home.Resolve(written)
	if err == nil || strings.Trim(written, "/") == "" {
		return resolved, resolved
	}
	folder, name := filepath.Split(strings.TrimRight(written, "/"))
	path, existing = locate(folder)
	return filepath.Join(path, name), existing
}

// locateGrants names where each file will be, so that one which an earlier step is
// yet to make is shown and judged in its true place.
func locateGrants(grants authority.Grants) {
	for i, granted := range grants.Mounts {
		if granted.Host != "" {
			grants.Mounts[i].Host, _ = locate(granted.Host)
		}
	}
	for i, secret := range grants.Secrets {
		if file, ok := strings.CutPrefix(secret.Source, "file:"); ok {
			file, _ = locate(file)
			grants.Secrets[i].Source = "file:" + file
		}
	}
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// since holds a step at its turn to what was authorized for it.
func (a access) since(authorized access) (access, error) {
	if authorized.known && a.path != authorized.path {
		return a, registry.Moved(authorized.path, a.path)
	}
	if !authorized.known && !within(a.path, authorized.path) {
		return a, fault.New(fault.PolicyDenied, "an earlier step's output leads to %.200s, outside %s", a.path, authorized.path).
			WithHint("an output can only name what is in the folder that is written before it")
	}
	// A stored approval is of the grant as it was before earlier steps made files.
	if now, _ := home.Resolve(authorized.grant); now == authorized.grant && within(a.path, now) {
		a.grant = now
	}
	return a, nil
}

// filesCall gives no input until all its words are known. Previews has what
// earlier steps of a dry run would have left in each file.
func (c *command) filesCall(s *scope, a access, previews map[string]*string) (call broker.Call, whole bool, err error) {
	call.Locator = "native:files/" + strings.ReplaceAll(c.verb.name, " ", "-")
	call.Grants.Mounts, whole = []authority.Mount{mount(a.grant, a.writable)}, a.known
	operands := []string{"", ""}
	for _, t := range c.args[1:] {
		word, known, fillErr := s.fill(t)
		operands, whole, err = append(operands[1:], word), whole && known, cmp.Or(err, fillErr)
	}
	if err != nil || !whole {
		return call, false, err
	}
	if slices.ContainsFunc(append(operands, a.path), func(word string) bool { return !utf8.ValidString(word) }) {
		return call, false, invalid("files takes only UTF-8 text").WithHint("let a step write other data itself, in a --mount")
	}
	call.Input, err = json.Marshal(files.Request{
		Path: a.path, Find: operands[0], Text: operands[1], All: c.all, Preview: c.verb.writes && !a.writable, Assume: previews[a.path],
	})
	return call, true, err
}
