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
	"github.com/capbroker/capbroker/internal/filelock"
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
	content, err := os.ReadFile(book.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return book, fault.New(fault.Internal, "cannot read the accepted signers: %w", err)
	}
	text := string(content)
	book.lines = make(map[string]string, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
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
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(book.lines)) {
		text = fmt.Appendf(text, "%q\t%s\n", name, book.lines[name])
	}
	if err := renameio.WriteFile(book.path, text, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return errors.Join(folder.Sync(), syncDir(v.options.Home))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
