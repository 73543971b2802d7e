package tarball

import (
	"archive/tar"
	"io"
	"path"
	"time"
)

// Header describes a file of a layer, with nothing that varies between machines.
func Header(name string, size int64, executable bool) *tar.Header {
	// npm's own fixed date. Zip writers refuse one before 1980.
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(499162500, 0), Format: tar.FormatPAX}
	if executable {
		header.Mode = 0o755
	}
	return header
}

// WriteLayer copies into a folder the files of the tarball that c was read from.
func (c *Contents) WriteLayer(layer io.Writer, tarball io.Reader, folder string) error {
	isCommand := map[string]bool{}
	for _, file := range c.Manifest.Commands {
		isCommand[file] = true
	}
	archive := tar.NewWriter(layer)
	err := eachFile(tarball, func(entry int, name string, header *tar.Header, body io.Reader) error {
		if last, installed := c.last[name]; !installed || last != entry {
			return nil
		}
		if err := archive.WriteHeader(Header(path.Join(folder, name), header.Size, isCommand[name] || header.Mode&0o111 != 0)); err != nil {
			return err
		}
		_, err := io.Copy(archive, body)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}
