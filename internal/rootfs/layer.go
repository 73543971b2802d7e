package rootfs

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/workload"
)

// changesName is the file in a layer's tree that lists its changes, in order.
const changesName = "changes"

type action uint8

const (
	create   action = iota // the file, folder or symlink in Entry
	hardLink               // another name for what Target names
	omit                   // a device or FIFO: it replaces what was there, and is never written
	whiteout               // removes Path as the lower layers have it
	opaque                 // removes what the lower layers have in the folder Path
)

// A change is one entry of a layer. Its Path is clean, relative and in the guest's terms.
type change struct {
	store.Entry
	Action action
	Time   timestamp
	Body   string // where it is in the layer's tree, if it is there
	text   string // of a file that no layer has
}

type timestamp struct{ Sec, Nsec int64 }

func timestampOf(t time.Time) timestamp { return timestamp{t.Unix(), int64(t.Nanosecond())} }

func (b builder) layer(ctx context.Context, layer workload.Layer) (*store.Tree, error) {
	return b.store.Tree(ctx, b.key(store.Layer, "", layer), func(dir string) (store.Label, []store.Entry, error) {
		label := store.Label{Kind: store.Layer, Sources: []digest.Digest{layer.Digest}}
		archive, err := b.openBlob(layer.Digest)
		if err != nil {
			return label, nil, err
		}
		defer archive.Close()
		written, err := b.unpack(ctx, dir, archive, layer)
		if err != nil {
			return label, nil, fmt.Errorf("layer %s: %w", layer.Digest, err)
		}
		return label, written, nil
	})
}

func (b builder) unpack(ctx context.Context, dir string, archive *os.File, layer workload.Layer) ([]store.Entry, error) {
	into, err := b.openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer into.close()
	var changes []*change
	onto := &shelves{layer: into}
	switch layer.Format {
	case workload.Tar:
		changes, err = b.unpackTar(ctx, onto, archive)
	case workload.Wheel:
		changes, err = unpackWheel(ctx, onto, archive, layer)
	default:
		err = fault.New(fault.InvalidBinding, "%q is not a format of layer", layer.Format)
	}
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(changes); err != nil {
		return nil, err
	}
	list, err := into.writeFile(changesName, 0o600, timestamp{}, &encoded)
	written := append([]store.Entry{list}, onto.made...)
	for _, c := range changes {
		if entry := c.Entry; c.Body != "" {
			entry.Path = c.Body
			written = append(written, entry)
		}
	}
	return written, err
}

func readChanges(layerDir string) (changes []change, err error) {
	encoded, err := os.ReadFile(filepath.Join(layerDir, changesName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&changes)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return changes, nil
}

// damaged does not wrap its cause, which would pass for a missing blob.
func damaged(cause error) error {
	return fault.New(fault.Integrity, "an unpacked layer is damaged: %s", cause.Error()).
		WithHint("run `cap store verify`, and then try again")
}
