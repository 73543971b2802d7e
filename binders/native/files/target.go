package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/home"
)

// target is one name in an open folder.
type target struct {
	folder *os.Root
	// lock is the folder again. Writers hold it, so that none loses another's edit.
	lock *os.File
	name string
	// file and info are nil unless a regular file is there.
	file *os.File
	info fs.FileInfo
}

// openToChange is for the functions that have no preview.
func (g grants) openToChange(ctx context.Context, r Request, why purpose) (*target, error) {
	if r.Preview {
		return nil, fault.New(fault.Usage, "only replace and yaml-set have a preview")
	}
	return g.open(ctx, r.Path, why)
}

func (g grants) open(ctx context.Context, at string, why purpose) (t *target, err error) {
	t = new(target)
	if t.folder, t.name, err = g.parent(at, why); err != nil {
		return nil, err
	}
	if why != reading {
		err = t.lockFolder(ctx)
	}
	if err == nil {
		err = t.openFile(why)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *target) lockFolder(ctx context.Context) (err error) {
	if t.lock, err = t.folder.Open("."); err != nil {
		return err
	}
	// A file system that has no locks is still written atomically.
	for errors.Is(filelock.Take(t.lock, filelock.TryExclusive), filelock.ErrBusy) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

func (t *target) openFile(why purpose) error {
	seen, err := t.folder.Lstat(t.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && why == creating:
		return nil
	case err != nil:
		return err
	case seen.Mode().IsRegular():
	case why == removing:
		return nil
	default:
		return fault.New(fault.Unsupported, "it is a folder, a link or a special file")
	}
	// A rename would replace a file that its mode protects.
	access := os.O_RDONLY
	if why == editing || why == creating {
		access = os.O_RDWR
	}
	if t.file, err = t.folder.OpenFile(t.name, access|syscall.O_NONBLOCK, 0); err != nil {
		return err
	}
	if t.info, err = t.file.Stat(); err != nil || !os.SameFile(seen, t.info) {
		return cmp.Or(err, home.Replaced(t.name))
	}
	return nil
}

func (t *target) close() {
	if t.lock != nil {
		filelock.Release(t.lock)
	}
	t.file.Close()
	t.folder.Close()
}

func (t *target) reader() io.Reader { return io.NewSectionReader(t.file, 0, t.info.Size()) }

func (t *target) digest() (digest.Digest, error) {
	if t.file == nil {
		return "", nil
	}
	return digest.FromReader(t.reader())
}

func tooLarge() error {
	return fault.New(fault.TooLarge, "the text is over %d MiB; give such a file to a step with --mount", MostBytes>>20)
}

func (t *target) content(assumed *string) ([]byte, error) {
	if assumed != nil {
		return []byte(*assumed), nil
	}
	if t.info.Size() > MostBytes {
		return nil, tooLarge()
	}
	content := make([]byte, t.info.Size())
	_, err := io.ReadFull(t.reader(), content)
	return content, err
}

// replace leaves the old file or the new one, whenever the power is cut.
func (t *target) replace(content io.Reader) (digest.Digest, error) {
	name, mode := ".cap-"+rand.Text(), fs.FileMode(0o666)
	if t.info != nil {
		mode = 0o600
	}
	draft, err := t.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	sum, err := digest.FromReader(io.TeeReader(content, draft))
	if err == nil && t.info != nil {
		// Only root can give a file away, and others can still keep its group.
		owner := t.info.Sys().(*syscall.Stat_t)
		_, _ = draft.Chown(-1, int(owner.Gid)), draft.Chown(int(owner.Uid), -1)
		// Set-id bits go, as they do when anyone else changes such a file.
		err = draft.Chmod(t.info.Mode().Perm())
	}
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = t.folder.Rename(name, t.name)
	}
	if err != nil {
		_ = t.folder.Remove(name)
		return "", err
	}
	return sum, t.lock.Sync()
}
