package imagetest

import (
	"os"
	"path"
	"path/filepath"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Named returns b as a layout lists it under a name.
func (b Blob) Named(name string) Blob {
	b.Annotations = map[string]string{ocispec.AnnotationRefName: name}
	return b
}

// Layout gives the files of an OCI layout, for Tar or WriteDir.
func Layout(manifests ...Blob) []Entry {
	files := []Entry{
		File(ocispec.ImageLayoutFile, `{"imageLayoutVersion":"1.0.0"}`),
		File(ocispec.ImageIndexFile, string(Index(manifests...).Bytes)),
	}
	for _, manifest := range manifests {
		for _, blob := range manifest.All() {
			files = append(files, File(path.Join("blobs/sha256", blob.Digest.Encoded()), string(blob.Bytes)))
		}
	}
	return files
}

// WriteDir writes regular files into a new temporary folder, and returns it.
func WriteDir(t testing.TB, files ...Entry) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		name := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(file.Body), file.FileInfo().Mode()); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
