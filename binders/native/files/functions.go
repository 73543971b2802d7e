package files

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/internal/yamledit"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/builtin"
	"github.com/capbroker/capbroker/receipts"
)

// MostBytes bounds a file that is read or edited.
const MostBytes = 64 << 20

// Request is the input of every function.
type Request struct {
	// Path is absolute, and lies in one of the job's mounts.
	Path string `json:"path"`
	// Text is what to write or append, the replacement, or the YAML value.
	Text string `json:"text,omitempty"`
	// Find is the text to replace, or the YAML key to set.
	Find string `json:"find,omitempty"`
	// All replaces every occurrence. Otherwise there must be exactly one.
	All bool `json:"all,omitempty"`
	// Preview makes an edit report its result and write nothing.
	Preview bool `json:"preview,omitempty"`
	// Assume stands in for the file's content, in a read or a preview.
	Assume *string `json:"assume,omitempty"`
}

// Change is the result of each function that writes.
type Change struct {
	receipts.FileDigests
	// A preview has a unified Diff, and the Content that the file would have.
	Diff    string  `json:"diff,omitempty"`
	Content *string `json:"content,omitempty"`
}

// Functions gives the table, whose symbols are "files/" and a verb.
func Functions() builtin.Table {
	return builtin.Table{
		"files/read": function(read), "files/list": function(list), "files/delete": function(remove),
		"files/write": function(store(false)), "files/append": function(store(true)),
		"files/replace": function(edit(replace)),
		"files/yaml-set": function(edit(func(content string, r Request) (string, error) {
			return yamledit.Set(content, r.Find, r.Text)
		})),
	}
}

type verb func(ctx context.Context, granted grants, r Request) (any, error)

func function(do verb) builtin.Function {
	return builtin.Function{Version: "1.0.0", Changes: changed, Run: func(ctx context.Context, job *isolation.Job) (any, error) {
		r, err := decode(job.Input)
		if err != nil {
			return nil, fault.New(fault.Usage, "the input is not an object of the function's fields: %w", err)
		}
		value, err := do(ctx, job.Mounts, r)
		if err != nil {
			return nil, classify(fmt.Errorf("%s: %w", r.Path, err))
		}
		return value, nil
	}}
}

func decode(input []byte) (r Request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&r)
	return r, err
}

// changed holds because no function follows a link, or takes a path that is not clean.
func changed(input []byte) string {
	r, _ := decode(input)
	return path.Clean(r.Path)
}

func read(ctx context.Context, granted grants, r Request) (any, error) {
	target, err := granted.open(ctx, r.Path, reading)
	if err != nil {
		return nil, err
	}
	defer target.close()
	content, err := target.content(r.Assume)
	if err == nil {
		content, err = text.Decode(content)
	}
	if err == nil && !utf8.Valid(content) {
		err = notText()
	}
	return string(content), err
}

func notText() error {
	return fault.New(fault.Unsupported, "it is not UTF-8 text; give such a file to a step with --mount")
}

func list(_ context.Context, granted grants, r Request) (any, error) {
	folder, err := granted.folder(r.Path, reading)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := fs.ReadDir(folder.FS(), ".")
	names := make([]string, len(entries))
	for i, entry := range entries {
		if names[i] = entry.Name(); entry.IsDir() {
			names[i] += "/"
		}
	}
	return names, err
}

func store(keep bool) verb {
	return func(ctx context.Context, granted grants, r Request) (any, error) {
		target, err := granted.openToChange(ctx, r, creating)
		if err != nil {
			return nil, err
		}
		defer target.close()
		change, content := Change{FileDigests: receipts.FileDigests{Path: r.Path}}, io.Reader(strings.NewReader(r.Text))
		if change.Before, err = target.digest(); err != nil {
			return nil, err
		}
		if keep && target.file != nil {
			content = io.MultiReader(target.reader(), content)
		}
		change.After, err = target.replace(content)
		return change, err
	}
}

// remove takes a file, a link or an empty folder.
func remove(ctx context.Context, granted grants, r Request) (any, error) {
	target, err := granted.openToChange(ctx, r, removing)
	if err != nil {
		return nil, err
	}
	defer target.close()
	change := Change{FileDigests: receipts.FileDigests{Path: r.Path}}
	if change.Before, err = target.digest(); err != nil {
		return nil, err
	}
	if err := target.folder.Remove(target.name); err != nil {
		return nil, err
	}
	return change, target.lock.Sync()
}

func edit(apply func(content string, r Request) (string, error)) verb {
	return func(ctx context.Context, granted grants, r Request) (any, error) {
		purpose := editing
		if r.Preview {
			purpose = reading
		} else {
			r.Assume = nil
		}
		target, err := granted.open(ctx, r.Path, purpose)
		if err != nil {
			return nil, err
		}
		defer target.close()
		before, err := target.content(r.Assume)
		if err != nil {
			return nil, err
		}
		if !utf8.Valid(before) {
			return nil, notText()
		}
		after, err := apply(string(before), r)
		if err != nil {
			return nil, err
		}
		change := Change{FileDigests: receipts.FileDigests{Path: r.Path, Before: digest.FromBytes(before), After: digest.FromString(after)}}
		if r.Preview {
			change.Diff, change.Content = string(diff.Diff(r.Path, before, r.Path, []byte(after))), &after
		} else if change.Before != change.After {
			_, err = target.replace(strings.NewReader(after))
		}
		return change, err
	}
}

func replace(content string, r Request) (string, error) {
	// A workflow's line ends are always LF, however the file was saved.
	if lines := strings.Count(content, "\n"); lines > 0 && lines == strings.Count(content, "\r\n") && !strings.Contains(r.Find+r.Text, "\r") {
		r.Find, r.Text = strings.ReplaceAll(r.Find, "\n", "\r\n"), strings.ReplaceAll(r.Text, "\n", "\r\n")
	}
	switch found := strings.Count(content, r.Find); {
	case r.Find == "":
		return "", fault.New(fault.Conflict, "the text to replace is empty")
	case found == 0:
		return "", fault.New(fault.NotFound, "it does not hold %.80q", r.Find)
	case found > 1 && !r.All:
		return "", fault.New(fault.Conflict, "it holds %.80q %d times; give more of the text around one, or add --all", r.Find, found)
	case len(content)+found*(len(r.Text)-len(r.Find)) > MostBytes:
		return "", tooLarge()
	}
	return strings.ReplaceAll(content, r.Find, r.Text), nil
}
