package index

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/capbroker/capbroker/fault"
)

// FileName is what the index of a project or a user is called.
const FileName = "index.json"

const (
	fileVersion   = 1
	mostFileBytes = 256 << 20
)

// File is a static index.
type File struct {
	Version int `json:"indexVersion"`
	// Indexes are further ones to ask after this, by URL or by a path relative to it.
	Indexes   []string    `json:"indexes,omitempty"`
	Contracts []*Contract `json:"contracts"`
}

// ParseFile reads an index, and sorts its contracts. One malformed contract spoils it.
func ParseFile(saved []byte) (*File, error) {
	var document struct {
		File
		Contracts []json.RawMessage `json:"contracts"`
	}
	if err := decode(saved, &document); err != nil {
		return nil, err
	}
	f := &document.File
	if f.Version != fileVersion {
		return nil, fmt.Errorf("indexVersion is %d, and this cap reads %d", f.Version, fileVersion)
	}
	for i, encoded := range document.Contracts {
		c := new(Contract)
		err := errors.New("it is over 1 MiB")
		if len(encoded) <= mostContractBytes {
			err = cmp.Or(inPlainWords(c.UnmarshalJSON(encoded)), c.checkFields())
		}
		if err != nil {
			return nil, fmt.Errorf("contract %d (%.80s): %w", i+1, c.ID, err)
		}
		f.Contracts = append(f.Contracts, c)
	}
	return f, f.sort()
}

func (f *File) sort() error {
	order := func(a, b *Contract) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Version, b.Version)) }
	slices.SortFunc(f.Contracts, order)
	for i := 1; i < len(f.Contracts); i++ {
		if order(f.Contracts[i-1], f.Contracts[i]) == 0 {
			return fmt.Errorf("%s is there twice", f.Contracts[i].Ref())
		}
	}
	return nil
}

// encode gives the same bytes for the same contracts, one on each line.
func (f *File) encode() ([]byte, error) {
	if err := f.sort(); err != nil {
		return nil, fault.New(fault.Conflict, "%w", err).WithHint("give each contract its own id or version")
	}
	links, err := json.Marshal(append([]string{}, f.Indexes...))
	encoded := bytes.NewBuffer(fmt.Appendf(nil, `{"indexVersion":%d,"indexes":%s,"contracts":[`, fileVersion, links))
	encoder := json.NewEncoder(encoded)
	encoder.SetEscapeHTML(false)
	separator := "\n"
	for _, c := range f.Contracts {
		encoded.WriteString(separator)
		if err := encoder.Encode(c); err != nil {
			return nil, err
		}
		encoded.Truncate(encoded.Len() - 1)
		separator = ",\n"
	}
	encoded.WriteString("\n]}\n")
	return encoded.Bytes(), err
}

// readSaved reads an index, a contract or a key from a regular file of bounded size.
func readSaved(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, fault.New(fault.NotFound, "%w", err).WithHint("check the path")
	case !info.Mode().IsRegular():
		return nil, fault.New(fault.Usage, "%s is not a regular file", name).WithHint("check the path")
	case info.Size() > mostFileBytes:
		return nil, fault.New(fault.TooLarge, "%s is over %d MiB", name, mostFileBytes>>20).WithHint("split it into indexes that link to each other")
	}
	return os.ReadFile(name)
}

func malformed(location string, err error) error {
	return fault.New(fault.Usage, "the index %s is malformed: %w", location, err).WithHint("correct it, or make it again with `cap index build`")
}
