package bind

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/node"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registry"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tarball"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tree"
	"github.com/capbroker/capbroker/fault"
)

// install is one package in one folder.
type install struct {
	*tree.Node
	at string
	// pinned is the digest that its tarball must have, if there are pins.
	pinned digest.Digest
	// listing is the registry's entry for it, if the registry was asked.
	listing *manifest.Manifest
	stored
}

// stored is remembered, so that a package is downloaded and repacked once.
type stored struct {
	Source, Layer digest.Digest
	Contents      *tarball.Contents
	// Checked is what the tarball was compared with when it was stored.
	Checked     string
	Deprecation string
}

func (i *install) memoKey() string {
	identity := i.pinned.String()
	if identity == "" {
		identity = i.listing.Integrity + " " + i.listing.SHA1
	}
	return fmt.Sprintf("package %s at %s from %s", i.Manifest, i.at, identity)
}

// fetch stores a package's tarball and layer, and gives its node the tarball's own manifest.
func (s *session) fetch(ctx context.Context, i *install) error {
	key := i.memoKey()
	memo, known := s.host.Recall(key)
	if !known || json.Unmarshal(memo, &i.stored) != nil || !s.host.Has(i.Layer) || !s.host.Has(i.Source) {
		if err := s.store(ctx, i); err != nil {
			return err
		}
		memo, err := json.Marshal(i.stored)
		if err != nil {
			return err
		}
		// The same package will next be asked for by its pin.
		i.pinned = i.Source
		for _, key := range []string{key, i.memoKey()} {
			if err := s.host.Remember(key, memo); err != nil {
				return err
			}
		}
	}
	if i.listing != nil {
		i.Deprecation = i.listing.Deprecated
	}
	i.Manifest = i.Contents.Manifest
	return nil
}

func (s *session) store(ctx context.Context, i *install) error {
	file, err := s.open(ctx, i)
	if err != nil {
		return err
	}
	defer file.Close()
	whole := func() io.Reader { return io.NewSectionReader(file, 0, 1<<62) }

	if i.Contents, err = tarball.Read(whole()); err != nil {
		return fmt.Errorf("%s is refused: %w", i.Manifest, err)
	}
	own := i.Contents.Manifest
	if own.Name != i.Name || manifest.Compare(strings.TrimLeft(own.Version, "v="), i.Version) != 0 {
		return fault.New(fault.Integrity, "the tarball of %s says that it is %.200q", i.Manifest, own.String())
	}
	own.Version = i.Version
	if i.Source, err = s.host.Put(whole(), i.pinned); err != nil {
		return fmt.Errorf("the tarball of %s: %w", i.Manifest, err)
	}
	layer, writer := io.Pipe()
	defer layer.Close()
	go func() { writer.CloseWithError(i.Contents.WriteLayer(writer, whole(), path.Join(node.Project, i.at))) }()
	i.Layer, err = s.host.Put(layer, "")
	return err
}

// open gives a tarball from the store, or else from the registry. A download
// goes to a file first, since the broker takes one upload at a time.
func (s *session) open(ctx context.Context, i *install) (file *os.File, err error) {
	if i.pinned != "" && s.host.Has(i.pinned) {
		i.Checked = "their pins"
		return s.host.Open(i.pinned)
	}
	if i.listing == nil {
		if i.listing, err = s.client.Pick(ctx, i.Exactly(), s.runtime.Platform); err != nil {
			return nil, err
		}
	}
	integrity, err := registry.IntegrityOf(i.listing)
	if err != nil {
		return nil, err
	}
	i.Checked = fmt.Sprintf("the %s hashes that %s listed", integrity.Algorithm, s.config.For(i.Name).Host)
	i.Deprecation = i.listing.Deprecated
	if file, err = os.CreateTemp("", "tarball"); err != nil {
		return nil, err
	}
	os.Remove(file.Name())
	err = s.client.Download(ctx, i.listing, func(body io.Reader) error {
		size, err := io.Copy(io.NewOffsetWriter(file, 0), body)
		if err != nil {
			return err
		}
		return file.Truncate(size)
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
