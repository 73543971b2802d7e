//go:build e2e

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

const mebibyte = 1 << 20

// excess is a command that is given more than docs/limits.md allows.
type excess struct {
	name string
	args []string
	// says is part of the refusal.
	says string
	// stdin is a file. memoryMiB is for what has to be held before it can be seen to be too much.
	stdin     string
	memoryMiB int
}

func (s *subject) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// huge is 8 GiB long, and takes no room.
func (s *subject) huge(name, start string) string {
	path := s.write(name, start)
	check(s.t, os.Truncate(path, 8<<30))
	return path
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func workflowOf(steps string) string {
	return "# Test\n\n```runtime\nversion: v1\nworkflow:\n" + steps + "```\n"
}

const readStep = "  - {provider: files, args: [read, f]}\n"

// headersOnly is a gzip layer of as many headers, which it makes a thousand at a time.
func headersOnly(t *testing.T, header tar.Header, thousands int) imagetest.Blob {
	var one bytes.Buffer
	check(t, tar.NewWriter(&one).WriteHeader(&header))
	return imagetest.NewBlob(ocispec.MediaTypeImageLayerGzip, bytes.Repeat(imagetest.Gzip(bytes.Repeat(one.Bytes(), 1000)), thousands))
}

// claimingWheel has as many more entries, each of which says that it unpacks to size.
func (s *subject) claimingWheel(name string, entries int, size uint64) string {
	wheel := wheeltest.Wheel{Name: name}
	content := wheel.Bytes()
	sound, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	check(s.t, err)
	var grown bytes.Buffer
	w := zip.NewWriter(&grown)
	for _, file := range sound.File {
		check(s.t, w.Copy(file))
	}
	for n := range entries {
		_, err := w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint("f", n), Method: zip.Deflate, UncompressedSize64: size})
		check(s.t, err)
	}
	check(s.t, w.Close())
	return "pypi:" + s.write(wheel.Filename(), grown.String())
}

// endless is the HOST:PORT of a registry and index whose documents never end.
func endless(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		for spaces := bytes.Repeat([]byte(" "), 1<<16); r.URL.Path != "/v2/"; {
			if _, err := w.Write(spaces); err != nil {
				return
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (s *subject) excesses() []excess {
	given := func(args ...string) []string { return args }
	image := func(name string, config ocispec.ImageConfig, layers ...imagetest.Blob) []string {
		return given("run", "oci:"+s.registry.Push(s.t, name+":1", imagetest.Image(config, layers...)), "--approve", "--", "true")
	}
	validate := func(name, text string) []string { return given("capability", "validate", s.write(name, text)) }
	none, small, server := ocispec.ImageConfig{}, imagetest.Layer(imagetest.File("f", "")), endless(s.t)
	module := "wasm:" + modulePath
	aliases := "  - {provider: files, args: &a [" + strings.Repeat("word, ", 100_000) + "]}\n" + strings.Repeat("  - {provider: files, args: *a}\n", 900)
	request := func(params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"execute","params":` + params + "}\n"
	}
	return []excess{
		{name: "layer expansion", args: image("a", none, headersOnly(s.t, tar.Header{Name: "f", Size: 2 << 30}, 1)), says: "it expands to over"},
		{name: "layer entries", args: image("b", none, headersOnly(s.t, tar.Header{Name: "d", Typeflag: tar.TypeDir}, 1001)), says: "too many entries", memoryMiB: 1024},
		{name: "path length", args: image("c", none, imagetest.Layer(imagetest.File(strings.Repeat("d/", 1025)+"f", ""))), says: "is too long"},
		{name: "layers", args: image("d", none, slices.Repeat([]imagetest.Blob{small}, 257)...), says: "the limit is 256"},
		{name: "image config", args: image("e", ocispec.ImageConfig{Env: []string{strings.Repeat("x", 8*mebibyte)}}, small), says: "the limit of 8 MiB"},
		{name: "manifest", args: given("inspect", "oci:"+server+"/a:1"), says: "larger than the limit"},
		{name: "index page", args: given("inspect", "pypi:a", "--index-url", "http://"+server+"/simple/"), says: "larger than the limit", memoryMiB: 512},
		{name: "wheel expansion", args: given("inspect", s.claimingWheel("a", 1, 257*mebibyte)), says: "expands to more than"},
		{name: "wheel entries", args: given("inspect", s.claimingWheel("b", 250_001, 0)), says: "more than 250000 entries", memoryMiB: 512},
		{name: "module", args: given("run", "wasm:"+s.huge("a.wasm", "\x00asm\x01\x00\x00\x00")), says: "the limit for a module"},
		{name: "input", args: given("run", module, "--input", "@"+s.huge("input", "")), says: "over 256 MiB"},
		{name: "input on stdin", args: given("run", module, "--input", "-"), stdin: "/dev/zero", says: "over 256 MiB", memoryMiB: 2048},
		{name: "input depth", args: given("run", module, "--symbol", "_start", "--input", "@"+s.write("deep.json", nested(5_000_000))), says: "max depth"},
		{name: "secret", args: given("run", module, "--approve", "--secret", "S=file:"+s.huge("secret", "")), says: "up to 64 KiB"},
		{name: "request", args: given("rpc"), stdin: s.write("long.rpc", request(`{"stdin":"`+strings.Repeat("x", 17*mebibyte)+`"}`)), says: "over 16 MiB"},
		{name: "request depth", args: given("rpc"), stdin: s.write("deep.rpc", request(`{"input":`+nested(5_000_000)+`}`)), says: "max depth"},
		{name: "policy", args: given("policy", "check", s.huge("a.cedar", "")), says: "over 1 MiB"},
		{name: "policy depth", args: given("policy", "check", s.write("b.cedar", "permit (principal, action, resource) when { "+nested(400_000)+" };")), says: "more than 200 deep"},
		{name: "lock", args: given("run", module, "--lockfile", s.huge("a.lock", "")), says: "over 8 MiB"},
		{name: "lock depth", args: given("run", module, "--lockfile", s.write("b.lock", "version = "+nested(4_000_000))), says: "levels deep"},
		{name: "workflow", args: given("capability", "validate", s.huge("a.md", "")), says: "over 1 MiB"},
		{name: "workflow steps", args: validate("b.md", workflowOf(strings.Repeat(readStep, 1001))), says: "more than 1000 steps"},
		{name: "workflow depth", args: validate("c.md", workflowOf("  - "+nested(400_000)+"\n")), says: "max depth"},
		{name: "workflow aliases", args: validate("d.md", workflowOf(aliases)), says: "aliases"},
		{name: "ability index", args: given("find", "text", "--ability-index", s.huge("index.json", "{")), says: "over 256 MiB"},
	}
}

// The kernel holds cap to its memory and CPU time, so a busy machine changes nothing.
func TestExcessIsRefusedCheaply(t *testing.T) {
	t.Parallel()
	s := newSubject(t, root)
	for _, e := range s.excesses() {
		t.Run(e.name, func(t *testing.T) {
			s.wrap = []string{"prlimit", "--cpu=20", fmt.Sprint("--data=", cmp.Or(e.memoryMiB, 256)*mebibyte)}
			cmd := s.capCommand(e.args...)
			stdin, err := os.Open(cmp.Or(e.stdin, os.DevNull))
			check(t, err)
			defer stdin.Close()
			cmd.Stdin = stdin
			said, _ := cmd.CombinedOutput()
			if len(said) > 4096 || !bytes.Contains(said, []byte(e.says)) {
				t.Errorf("%v, with %d bytes that should say %q:\n%.600s", cmd.ProcessState, len(said), e.says, said)
			}
			t.Log(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), "of CPU")
		})
	}
	s.requireNoPartialFile()
}
