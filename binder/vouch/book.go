package vouch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/durable"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/text"
)

// signerBook is the file of accepted signers. It has a line for each package: a
// quoted name, a tab and a history in JSON, which only a new release decodes.
type signerBook struct {
	path  string
	lines map[string]string
}

func (v *Verifier) bookPath() string { return filepath.Join(v.options.Home, "trust", "signers") }

func (v *Verifier) readBook() (signerBook, error) {
	book := signerBook{path: v.bookPath()}
	saved, err := os.ReadFile(book.path)
	if err == nil {
		saved, err = text.Decode(saved) // people edit it, to forget a package
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return book, fault.New(fault.Internal, "cannot read the accepted signers: %w", err)
	}
	// A line that ends in a carriage return alone would otherwise swallow the rest.
	content := strings.ReplaceAll(string(saved), "\r", "\n")
	book.lines = make(map[string]string, strings.Count(content, "\n"))
	for line := range strings.Lines(content) {
		quoted, encoded, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if quoted == "" {
			continue
		}
		name, err := strconv.Unquote(quoted)
		if err != nil || !strings.HasSuffix(encoded, "}") {
			return book, book.damaged(quoted)
		}
		book.lines[name] = encoded
	}
	return book, nil
}

func (b signerBook) damaged(name string) error {
	return fault.New(fault.Integrity, "%s is damaged at %.100q", b.path, name).
		WithHint("restore the file, or delete that line to forget who signed the package")
}

func (b signerBook) history(name string) (known history, err error) {
	if line, found := b.lines[name]; found && json.Unmarshal([]byte(line), &known) != nil {
		return known, b.damaged(name)
	}
	return known, nil
}

func (b signerBook) set(name string, known history) {
	encoded, _ := json.Marshal(known) // it holds only strings
	b.lines[name] = string(encoded)
}

func (v *Verifier) updateBook(change func(signerBook) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("record the accepted signers: %w", err)
		}
	}()
	dir := filepath.Dir(v.bookPath())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer filelock.Release(folder)
	if err := filelock.Take(folder, filelock.Exclusive); err != nil {
		return err
	}
	book, err := v.readBook()
	if err != nil {
		return err
	}
	if err := change(book); err != nil {
		return err
	}
	var saved []byte
	for _, name := range slices.Sorted(maps.Keys(book.lines)) {
		saved = fmt.Appendf(saved, "%q\t%s\n", name, book.lines[name])
	}
	if err := renameio.WriteFile(book.path, saved, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return errors.Join(folder.Sync(), durable.Sync(v.options.Home))
}
