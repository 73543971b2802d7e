//go:build e2e

package e2e

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

var substrates = []string{"oci", "pypi", "wasm"}

// Each artifact has this much that no other has, so that it must be fetched and unpacked.
const ballastFiles, ballastFileBytes = 200, 2000

// marker is a published artifact that runs one of testdata/faults/marker.*.
type marker struct {
	locator string
	// args come before the call's name.
	args []string
	// blob is the layer, wheel or module that is its own.
	blob digest.Digest
}

var markerModule = sync.OnceValues(func() ([]byte, error) {
	path := filepath.Join(scratch, "marker.wasm")
	if _, err := lab.Output(exec.Command("clang", "--target=wasm32-wasi", "-O2", "-s", "-o", path, "testdata/faults/marker.c")); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

var busyboxImage = sync.OnceValues(func() (imagetest.Blob, error) { return lab.Busybox() })

// source is a registry, an index and a site of modules, on one port of loopback.
type source struct {
	t        *testing.T
	registry *imagetest.Registry
	index    wheeltest.Index
	modules  sync.Map
	random   *rand.ChaCha8
	releases int
	stall    atomic.Pointer[stall]
}

// stall stops the next download of ballast part of the way, until its client has gone.
type stall struct {
	fraction float64
	reached  atomic.Bool
}

func newSource(t *testing.T) *source {
	s := &source{t: t, registry: imagetest.NewRegistry(t), random: rand.NewChaCha8([32]byte{})}
	s.registry.Intercept(s.serve)
	return s
}

func (s *source) url(path string) string { return "http://" + s.registry.Host + path }

func (s *source) serve(w http.ResponseWriter, r *http.Request, registry http.Handler) {
	reply := httptest.NewRecorder()
	if module, ok := s.modules.Load(r.URL.RequestURI()); ok {
		_, _ = reply.Write(module.([]byte))
	} else if strings.HasPrefix(r.URL.Path, "/v2") {
		registry.ServeHTTP(reply, r)
	} else {
		s.index.ServeHTTP(reply, r)
	}
	body := reply.Body.Bytes()
	maps.Copy(w.Header(), reply.Header())
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(reply.Code)
	if stall := s.stall.Load(); stall != nil && len(body) >= ballastFiles*ballastFileBytes {
		_, _ = w.Write(body[:int(stall.fraction*float64(len(body)))])
		_ = http.NewResponseController(w).Flush()
		stall.reached.Store(true)
		<-r.Context().Done()
		return
	}
	_, _ = w.Write(body)
}

func (s *source) noise(size int) string {
	content := make([]byte, size)
	_, _ = s.random.Read(content)
	return string(content)
}

func (s *source) program(name string) string {
	text, err := os.ReadFile("testdata/faults/" + name)
	check(s.t, err)
	return string(text)
}

// publish makes a new release, of which no home has anything but the runtime.
func (s *source) publish(substrate string) marker {
	s.releases++
	files := map[string]string{}
	for n := range ballastFiles {
		files[fmt.Sprint("ballast/", n)] = s.noise(ballastFileBytes)
	}
	switch substrate {
	case "oci":
		entries := []imagetest.Entry{imagetest.File("marker.sh", s.program("marker.sh"))}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			entries = append(entries, imagetest.File(name, files[name]))
		}
		layer := imagetest.Layer(entries...)
		return marker{s.pushOverBusybox(fmt.Sprint("marker:", s.releases), layer), []string{"sh", "/marker.sh"}, layer.Digest}
	case "pypi":
		files["marker.py"] = s.program("marker.py")
		wheel := wheeltest.Wheel{Name: "marker", Version: strconv.Itoa(s.releases), Files: files, Scripts: map[string]string{"marker": "marker:main"}}
		s.index.Add(wheel)
		return marker{locator: "pypi:marker==" + wheel.Version, blob: wheel.Digest()}
	}
	module, err := markerModule()
	check(s.t, err)
	// A custom section with an empty name.
	section := "\x00" + s.noise(ballastFiles*ballastFileBytes)
	module = slices.Concat(module, binary.AppendUvarint([]byte{0}, uint64(len(section))), []byte(section))
	path := fmt.Sprint("/marker.wasm?release=", s.releases)
	s.modules.Store(path, module)
	return marker{locator: "wasm:" + s.url(path), blob: digest.FromBytes(module)}
}

func (s *source) pushOverBusybox(name string, layers ...imagetest.Blob) string {
	base, err := busyboxImage()
	check(s.t, err)
	image := imagetest.Image(ocispec.ImageConfig{Env: []string{"PATH=/bin"}}, slices.Concat(base.Children[1:], layers)...)
	return "oci:" + s.registry.Push(s.t, name, image)
}
