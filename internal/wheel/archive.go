package wheel

import (
	"archive/zip"
	"bufio"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/capbroker/capbroker/fault"
)

// Limits on one wheel. The largest machine-learning wheels stay well under them.
const (
	// MaxMetadata bounds each text file that is read whole, such as METADATA.
	MaxMetadata = 32 << 20

	maxEntries   = 250_000
	maxDirectory = 64 << 20
	maxExpanded  = 32 << 30
	maxDepth     = 100
	maxHeaders   = 100_000
	// A wheel that expands past freeExpansion may be maxRatio times its own size.
	freeExpansion = 256 << 20
	maxRatio      = 100
)

// openArchive reads the zip directory and holds it to the limits. Declared
// sizes can be trusted for that, since archive/zip refuses to read past them.
func openArchive(r io.ReaderAt, size int64) (*zip.Reader, error) {
	metered := &meteredReader{ReaderAt: r, metering: true}
	archive, err := zip.NewReader(metered, size)
	if err != nil {
		return nil, malformed(err)
	}
	metered.metering = false
	if len(archive.File) > maxEntries {
		return nil, fault.New(fault.TooLarge, "the wheel has more than %d entries", maxEntries)
	}
	allowed := uint64(min(max(size*maxRatio, freeExpansion), maxExpanded))
	left := allowed
	for _, file := range archive.File {
		if file.UncompressedSize64 > left {
			return nil, fault.New(fault.TooLarge, "the wheel of %d bytes expands to more than %d", size, allowed)
		}
		left -= file.UncompressedSize64
	}
	archive.RegisterDecompressor(zip.Deflate, newInflater)
	return archive, nil
}

// malformed classifies an error of reading, unless the source has done so.
func malformed(err error) error {
	if !fault.Is(err, fault.Internal) {
		return err
	}
	return fault.New(fault.Integrity, "the wheel is malformed: %w", err)
}

// meteredReader stops archive/zip from loading a directory of any size.
type meteredReader struct {
	io.ReaderAt
	metering bool
	read     int
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.metering {
		if m.read += len(p); m.read > maxDirectory {
			return 0, fault.New(fault.TooLarge, "the wheel's list of entries is over %d bytes", maxDirectory)
		}
	}
	return m.ReaderAt.ReadAt(p, offset)
}

var inflaters sync.Pool

// inflater is a faster decompressor than the standard one, with larger reads.
type inflater struct {
	io.Reader
	compressed *bufio.Reader
}

func newInflater(r io.Reader) io.ReadCloser {
	in, reused := inflaters.Get().(*inflater)
	if !reused {
		compressed := bufio.NewReaderSize(r, 64<<10)
		return &inflater{flate.NewReader(compressed), compressed}
	}
	in.compressed.Reset(r)
	_ = in.Reader.(flate.Resetter).Reset(in.compressed, nil) // it has no failing path
	return in
}

func (in *inflater) Close() error {
	if in.Reader != nil {
		inflaters.Put(&inflater{in.Reader, in.compressed})
		in.Reader = nil // a second Close must not lend it twice
	}
	return nil
}

func readAll(file *zip.File) ([]byte, error) {
	if file.UncompressedSize64 > MaxMetadata {
		return nil, fault.New(fault.TooLarge, "%q is over %d bytes", file.Name, MaxMetadata)
	}
	r, err := file.Open()
	if err != nil {
		return nil, malformed(err)
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, malformed(err)
	}
	return text, nil
}
