package image

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/workload"
)

// root is a folder of the store, and who owns its files in the image.
type root struct {
	dir      string
	uid, gid int
}

// layers puts the environment that wheels go into apart, so that the images of
// all wheels share the layer of their runtime.
func (r root) layers(w workload.Workload) (parts []func(context.Context, *tar.Writer) error) {
	if r.dir == "" {
		return nil
	}
	apart := ""
	if i := slices.IndexFunc(w.Layers, func(l workload.Layer) bool { return l.Prefix != "" }); i >= 0 {
		apart, _, _ = strings.Cut(path.Clean("/" + w.Layers[i].Prefix)[1:], "/")
	}
	parts = append(parts, r.layer(func(top string) bool { return top != apart }))
	if apart != "" {
		parts = append(parts, r.layer(func(top string) bool { return top == apart }))
	}
	return parts
}

// layer has the top-level names that are wanted, and what is beneath them, in order.
func (r root) layer(wanted func(top string) bool) func(context.Context, *tar.Writer) error {
	return func(ctx context.Context, archive *tar.Writer) error {
		tops, err := os.ReadDir(r.dir)
		firstNames := map[uint64]string{}
		for _, top := range tops {
			// A symlink in such a place would lead the runtime's mounts elsewhere.
			if err != nil || !wanted(top.Name()) || guest.Supplied("/"+top.Name()) {
				continue
			}
			err = filepath.WalkDir(filepath.Join(r.dir, top.Name()), func(file string, entry fs.DirEntry, err error) error {
				if err = errors.Join(err, ctx.Err()); err != nil {
					return err
				}
				return r.writeEntry(archive, file, entry, firstNames)
			})
		}
		if errors.Is(err, fs.ErrPermission) {
			return fault.New(fault.Unsupported, "the image has a file that can be used but not read: %w", err).
				WithHint("let its owner read it, or run cap as root or with --isolation linux")
		}
		return err
	}
}

func (r root) writeEntry(archive *tar.Writer, file string, entry fs.DirEntry, firstNames map[uint64]string) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	name, err := filepath.Rel(r.dir, file)
	if err != nil {
		return err
	}
	if strings.HasPrefix(entry.Name(), ".wh.") {
		return fault.New(fault.Unsupported, "a container cannot hold %q: in an image, such a name deletes a file", "/"+name).
			WithHint("rename it, or use --isolation linux")
	}
	// A grant can make the guest another user, who gets what the owner has.
	mode := int64(info.Mode().Perm())
	usable := mode & 0o500
	mode |= usable>>3 | usable>>6
	if info.Mode()&fs.ModeSticky != 0 {
		mode |= 0o1000
	}
	header := &tar.Header{Name: name, Mode: mode, Uid: r.uid, Gid: r.gid, ModTime: info.ModTime().Truncate(time.Second)}
	inode := info.Sys().(*syscall.Stat_t).Ino
	switch first, linked := firstNames[inode]; {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
	case linked:
		header.Typeflag, header.Linkname = tar.TypeLink, first
	// What the guest can neither read nor execute is left empty, as only root could copy it.
	case usable == 0:
		header.Typeflag = tar.TypeReg
	default:
		header.Typeflag, header.Size, firstNames[inode] = tar.TypeReg, info.Size(), name
	}
	if err == nil {
		err = archive.WriteHeader(header)
	}
	if err == nil && info.IsDir() && usable == 0 {
		return fs.SkipDir
	}
	if err != nil || header.Size == 0 {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(archive, content)
	return err
}

// writeFolders adds the working folder and the volumes' mount points.
func (r root) writeFolders(archive *tar.Writer, folders []guest.Node) error {
	for _, folder := range folders {
		err := archive.WriteHeader(&tar.Header{
			Typeflag: tar.TypeDir, Name: folder.Path[1:] + "/", Mode: 0o755, Uid: r.uid, Gid: r.gid, ModTime: time.Unix(0, 0),
		})
		if err != nil {
			return err
		}
	}
	return nil
}
