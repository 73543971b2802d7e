package mine

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

//go:embed start.py
var start []byte

//go:embed miner/*.py
var miner embed.FS

// request is what the miner reads. Without a symbol, it lists the artifact.
type request struct {
	Sources map[string]string `json:"sources"`
	Site    string            `json:"site"`
	// Files are the artifact's, within Site.
	Files  []string `json:"files"`
	Symbol string   `json:"symbol,omitempty"`
}

// environment is an artifact among the wheels that it runs with.
type environment struct {
	host     binder.Host
	runtime  *cpython.Runtime
	artifact digest.Digest
	closure  []digest.Digest
}

// ask gives the miner's reply, and the artifact's metadata and scripts. A reply
// is remembered under everything that decides it, the miner's source included.
func (e environment) ask(ctx context.Context, symbol string) ([]byte, *wheel.Wheel, error) {
	archive, err := e.host.Open(e.artifact)
	if err != nil {
		return nil, nil, err
	}
	defer archive.Close()
	artifact, err := wheel.Open(archive)
	if err != nil {
		return nil, nil, err
	}
	input, err := e.request(artifact, symbol)
	if err != nil {
		return nil, nil, err
	}
	var layers []workload.Layer
	for _, d := range e.closure {
		if d != e.artifact {
			layers = append(layers, e.runtime.WheelLayer(d))
		}
	}
	layers = append(layers, e.runtime.WheelLayer(e.artifact))
	key := fmt.Sprint("pypi/mine ", digest.FromBytes(input), e.runtime.Materials, layers)
	if reply, known := e.host.Recall(key); known {
		return reply, artifact, nil
	}

	helper, err := e.runtime.Helper(e.host, start, layers...)
	if err != nil {
		return nil, nil, err
	}
	var reply bytes.Buffer
	if err := e.host.RunHelper(ctx, helper, bytes.NewReader(input), &reply); err != nil {
		return nil, nil, fmt.Errorf("read the source of %s: %w", artifact.Name, err)
	}
	_ = e.host.Remember(key, reply.Bytes()) // it only saves time
	return reply.Bytes(), artifact, nil
}

func (e environment) request(artifact *wheel.Wheel, symbol string) ([]byte, error) {
	req := request{Sources: map[string]string{}, Site: e.runtime.SitePackages(), Files: []string{}, Symbol: symbol}
	err := eachFile(miner, func(name string) error {
		source, err := miner.ReadFile(name)
		req.Sources[strings.TrimSuffix(path.Base(name), ".py")] = string(source)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = eachFile(artifact.Site(), func(name string) error {
		if slices.Contains([]string{".py", ".pyc", ".so"}, path.Ext(name)) {
			req.Files = append(req.Files, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(req)
}

func eachFile(files fs.FS, visit func(name string) error) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return visit(name)
	})
}
