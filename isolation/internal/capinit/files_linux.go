package main

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/landlock"
	"github.com/capbroker/capbroker/isolation/internal/wire"
)

func look(at *wire.Look) *wire.Sight {
	sight := &wire.Sight{Landlock: landlock.Version(), PID: os.Getpid(), UID: os.Getuid(), Text: map[string]string{}, Status: map[string]wire.Status{}}
	for _, path := range at.Read {
		if text, err := os.ReadFile(path); err == nil {
			sight.Text[path] = string(text)
		}
	}
	for _, path := range at.Stat {
		var file unix.Stat_t
		var system unix.Statfs_t
		if unix.Stat(path, &file) != nil || unix.Statfs(path, &system) != nil {
			continue
		}
		kind := file.Mode & unix.S_IFMT
		sight.Status[path] = wire.Status{
			Device: file.Dev, Inode: file.Ino, Owner: int(file.Uid), Modified: time.Unix(file.Mtim.Unix()).UTC(),
			Readable: unix.Access(path, unix.R_OK) == nil, Writable: unix.Access(path, unix.W_OK) == nil,
			Special: kind != unix.S_IFREG && kind != unix.S_IFDIR, Capacity: int64(system.Blocks) * system.Bsize,
		}
	}
	return sight
}

func makeFile(f *wire.File) error {
	path, mode := string(f.Path), fs.FileMode(f.Permissions)
	switch {
	case f.Folder:
		return os.MkdirAll(path, mode)
	case f.Symlink:
		_ = os.Remove(path) // some runtimes copy a volume's files themselves
		return os.Symlink(string(f.Content), path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(f.Content, f.Offset)
	return errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(path, f.Modified, f.Modified))
}
