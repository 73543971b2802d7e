package rootfs

import (
	"io"
	"io/fs"
	"strconv"
	"sync"

	"github.com/capbroker/capbroker/internal/store"
)

const (
	// shelfSize is small because ext4 searches a whole block of names, twice, to add one.
	shelfSize = 64
	shelfMode = fs.ModeDir | 0o700
)

// shelves are the folders that hold the bodies of one layer. A body is named by
// numbers, never by its path.
type shelves struct {
	layer folder
	mu    sync.Mutex
	made  []store.Entry
}

func (s *shelves) add() (name string, shelf folder, err error) {
	s.mu.Lock()
	name = "shelf" + strconv.Itoa(len(s.made))
	s.made = append(s.made, store.Entry{Path: name, Mode: shelfMode})
	s.mu.Unlock()
	shelf, err = s.layer.mkdir(name)
	return name, shelf, err
}

// A shelver writes bodies for one goroutine. No other uses its shelf, as the
// kernel creates only one file at a time in a folder.
type shelver struct {
	shelves *shelves
	name    string
	shelf   folder
	held    int
}

// write fills in c's Body, Size and Sum.
func (s *shelver) write(c *change, content io.Reader) (err error) {
	if s.held == 0 {
		if s.name, s.shelf, err = s.shelves.add(); err != nil {
			return err
		}
	}
	s.held++
	name := strconv.Itoa(s.held)
	written, err := s.shelf.writeFile(name, c.Mode, c.Time, content)
	c.Body, c.Size, c.Sum = s.name+"/"+name, written.Size, written.Sum
	if err == nil && s.held == shelfSize {
		return s.close()
	}
	return err
}

// close seals the shelf in use, if there is one.
func (s *shelver) close() error {
	if s.held == 0 {
		return nil
	}
	s.held = 0
	defer s.shelf.close()
	return s.shelf.seal(shelfMode, timestamp{})
}
