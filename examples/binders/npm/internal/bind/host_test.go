package bind

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// host stores content in a folder, and has a runtime that is only described.
type host struct {
	binder.Host
	folder string
	memos  sync.Map
	// platform is the runtime's answer, if not that of Node 20 on x86-64.
	platform string
}

func (h *host) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return "", err
	}
	got := digest.FromBytes(content)
	if want != "" && want != got {
		return "", fault.New(fault.Integrity, "it is not %s", want)
	}
	partial := filepath.Join(h.folder, rand.Text())
	return got, cmp.Or(os.WriteFile(partial, content, 0o600), os.Rename(partial, filepath.Join(h.folder, got.Encoded())))
}

func (h *host) Open(d digest.Digest) (*os.File, error) {
	return os.Open(filepath.Join(h.folder, d.Encoded()))
}

func (h *host) Has(d digest.Digest) bool {
	_, err := fs.Stat(os.DirFS(h.folder), d.Encoded())
	return err == nil
}

func (h *host) Remember(key string, value []byte) error {
	h.memos.Store(key, value)
	return nil
}

func (h *host) Recall(key string) ([]byte, bool) {
	stored, found := h.memos.Load(key)
	value, _ := stored.([]byte)
	return value, found
}

func (*host) Bind(context.Context, binder.Request) (*binder.Binding, error) {
	image := digest.FromString("node")
	return &binder.Binding{
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:generic/host/node", Digest: image}},
		Workload:  workload.Workload{Image: image},
	}, nil
}

func (h *host) RunHelper(_ context.Context, _ workload.Workload, _ io.Reader, stdout io.Writer) error {
	_, err := io.WriteString(stdout, cmp.Or(h.platform, `{"node": "20.0.0", "os": "linux", "cpu": "x64", "libc": "glibc"}`))
	return err
}
