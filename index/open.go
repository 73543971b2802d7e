package index

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
)

// Options say where the sources are. Whatever is empty is left out.
type Options struct {
	// Project is a folder in a project, and UserHome the user's home folder.
	Project, UserHome string
	// UserIndex is the user's own index file.
	UserIndex string
	// Indexes are files and HTTPS URLs. If there are Keys, which are files of PEM
	// public keys, one of them must have signed each index and each that it links to.
	Indexes, Keys []string
	BuiltIn       Embedded

	// Cache is a folder for copies of indexes.
	Cache string
	// Seen is a folder for the record of each signed index's newest issue. Emptying
	// it allows a rollback, so it should outlast Cache, in which it is by default.
	Seen string
	// Offline uses a copy however old it is, and Refresh asks the server however new.
	Offline, Refresh bool
}

// The folders of a project or a home that hold abilities.
const (
	ownDir   = ".cap"
	otherDir = ".codebolt"
)

// Open gives the sources: the project's, the user's, the configured indexes and
// the built-in one. It reads nothing until the catalog is used.
func Open(ctx context.Context, o Options) Catalog {
	return func(yield func(Source, error) bool) {
		give := func(source Source, err error) bool {
			if err != nil {
				source = nil
			}
			return yield(source, err) && err == nil
		}
		if o.Project != "" {
			if root, found := o.projectRoot(); found && !o.local(Project, root, filepath.Join(root, ownDir, FileName), give) {
				return
			}
		}
		if o.local(User, o.UserHome, o.UserIndex, give) && o.federate(ctx, give) && o.BuiltIn != nil {
			give(o.BuiltIn, nil)
		}
	}
}

func (o Options) local(kind Kind, root, index string, give func(Source, error) bool) bool {
	var within string
	if kind == Project {
		within = root
	}
	for _, name := range []string{ownDir, otherDir} {
		if dir := filepath.Join(root, name, "capabilities"); root != "" && filestamp.Of(dir) != "" && !give(openFolders(kind, dir, within)) {
			return false
		}
	}
	return filestamp.Of(index) == "" || give(o.openFile(kind, index, nil))
}

// ProjectIndex is the project's own index file, which may not exist yet.
func (o Options) ProjectIndex() string {
	root, _ := o.projectRoot()
	return filepath.Join(root, ownDir, FileName)
}

// projectRoot is the nearest folder with abilities at or above Project, within one
// Git checkout and below the user's home. Without one, it is where they would go.
func (o Options) projectRoot() (root string, found bool) {
	start := home.Locate(o.Project)
	userHome, _ := os.Stat(o.UserHome)
	for at := start; ; at = filepath.Dir(at) {
		has := func(name string) bool { return filestamp.Of(filepath.Join(at, name)) != "" }
		info, err := os.Stat(at)
		switch {
		// Anyone could have put abilities in a folder such as /tmp.
		case err != nil, os.SameFile(info, userHome), at != start && info.Mode()&fs.ModeSticky != 0:
			return start, false
		case has(ownDir) || has(otherDir):
			return at, true
		case has(".git"):
			return at, false
		case at == filepath.Dir(at):
			return start, false
		}
	}
}
