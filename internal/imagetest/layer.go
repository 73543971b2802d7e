package imagetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/errtest"
)

// Entry is one member of a tar archive. Its size is taken from Body.
type Entry struct {
	tar.Header
	Body string
}

// File is a regular file of mode 0644.
func File(name, body string) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644}, body}
}

// Program is an executable file with the content of the host's file at path.
func Program(t testing.TB, name, path string) Entry {
	t.Helper()
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	program := File(name, string(body))
	program.Mode = 0o755
	return program
}

// Dir is a folder of mode 0755.
func Dir(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}}
}

// Symlink is a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// Tar is a plain archive of the entries, in order.
func Tar(entries ...Entry) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Body))
		check(writer.WriteHeader(&entry.Header))
		must(writer.Write([]byte(entry.Body)))
	}
	check(writer.Close())
	return archive.Bytes()
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var compressed bytes.Buffer
	writer := must(gzip.NewWriterLevel(&compressed, gzip.BestSpeed))
	must(writer.Write(data))
	check(writer.Close())
	return compressed.Bytes()
}

// Layer is a gzip layer of the entries.
func Layer(entries ...Entry) Blob {
	archive := Tar(entries...)
	return layer(ocispec.MediaTypeImageLayerGzip, Gzip(archive), archive)
}

// PlainLayer is a layer that is not compressed, and so is the quickest to make.
func PlainLayer(entries ...Entry) Blob {
	archive := Tar(entries...)
	return layer(ocispec.MediaTypeImageLayer, archive, archive)
}

// ZstdLayer is a zstd layer of the entries.
func ZstdLayer(entries ...Entry) Blob {
	archive := Tar(entries...)
	return layer(ocispec.MediaTypeImageLayerZstd, must(zstd.NewWriter(nil)).EncodeAll(archive, nil), archive)
}

func layer(mediaType string, content, archive []byte) Blob {
	blob := NewBlob(mediaType, content)
	blob.diffID = digest.FromBytes(archive)
	return blob
}

// check and must are for work in memory, which only a mistaken fixture can fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T { return errtest.Must(value, err) }
