package ociclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// Upload is a blob that is written only if the registry lacks it.
type Upload struct {
	Digest digest.Digest
	Write  func(context.Context, io.Writer) error
}

// Push stores an OCI manifest under its digest, after its blobs, unless ref's
// repository has it already.
func (c *Client) Push(ctx context.Context, ref Reference, manifest []byte, blobs []Upload) error {
	r := c.Repository(ref)
	r.scope = transport.PushScope
	s, err := r.connect(ctx)
	if err != nil {
		return err
	}
	address := s.url("manifests", digest.FromBytes(manifest).String())
	if _, err := s.send(ctx, http.MethodHead, address, "", nil); !fault.Is(err, fault.NotFound) {
		return err
	}
	if _, err := each(ctx, blobs, func(ctx context.Context, blob Upload) (any, error) { return nil, s.upload(ctx, blob) }); err != nil {
		return err
	}
	_, err = s.send(ctx, http.MethodPut, address, ocispec.MediaTypeImageManifest, io.NewSectionReader(bytes.NewReader(manifest), 0, int64(len(manifest))))
	return err
}

func (s *session) upload(ctx context.Context, blob Upload) error {
	if _, err := s.send(ctx, http.MethodHead, s.url("blobs", blob.Digest.String()), "", nil); !fault.Is(err, fault.NotFound) {
		return err
	}
	// A retry reads the body again, and a layer may not fit in memory.
	file, err := os.CreateTemp("", "cap-upload-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(os.Remove(file.Name()), blob.Write(ctx, file)); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}

	begin := s.url("blobs", "uploads")
	begin.Path += "/"
	location, err := s.send(ctx, http.MethodPost, begin, "", nil)
	if err != nil {
		return err
	}
	if location == nil {
		return fault.New(fault.Unavailable, "%s did not say where to upload", s.host).WithHint("check that it is a container registry")
	}
	// The query is the registry's own, and may be signed.
	location.RawQuery = strings.TrimPrefix(location.RawQuery+"&digest="+url.QueryEscape(blob.Digest.String()), "&")
	_, err = s.send(ctx, http.MethodPut, location, "application/octet-stream", io.NewSectionReader(file, 0, size))
	return err
}

// rewindable lets the retrying transport seek, where it would otherwise buffer.
type rewindable struct{ *io.SectionReader }

func (rewindable) Close() error { return nil }

// send returns the answer's Location, if it has one.
func (s *session) send(ctx context.Context, method string, address *url.URL, mediaType string, body *io.SectionReader) (*url.URL, error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", ocispec.MediaTypeImageManifest)
	if body != nil {
		req.Header.Set("Content-Type", mediaType)
		req.Body, req.ContentLength = rewindable{body}, body.Size()
		req.GetBody = func() (io.ReadCloser, error) { return rewindable{io.NewSectionReader(body, 0, body.Size())}, nil }
	}
	resp, err := fetch.Do(s.http, req)
	if err != nil {
		return nil, s.explain(err)
	}
	defer resp.Body.Close()
	location, _ := resp.Location()
	return location, nil
}
