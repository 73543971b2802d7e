//go:build e2e

package e2e

import (
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// release is a package and its dependency, whose one function reports both versions.
func release(version string) []wheeltest.Wheel {
	return []wheeltest.Wheel{
		{Name: "app", Version: version, Requires: []string{"base"}, Files: map[string]string{
			"app.py": "import base\ndef versions(): return '" + version + " ' + base.VERSION\n",
		}},
		{Name: "base", Version: version, Files: map[string]string{"base.py": "VERSION = '" + version + "'\n"}},
	}
}

func versionLayer(version string) imagetest.Blob {
	return imagetest.Layer(imagetest.File("version", version))
}

func TestLockHoldsInAnotherHomeAfterNamesMove(t *testing.T) {
	t.Parallel()
	registry, index := startRegistry(t), wheeltest.Serve(t, release("1.0")...)
	image, _ := pushBusybox(t, registry, versionLayer("1.0"))
	runBoth := func(u *user, flags ...string) (wheelRun, imageRun document) {
		return u.run(0, slices.Concat(flags, []string{"--approve", "pypi:app", "--symbol", "versions"})...),
			u.run(0, slices.Concat(flags, []string{"--approve", image, "--", "cat", "/version"})...)
	}
	author := newUser(t, root, "CAP_INDEX_URL="+index.URL)
	author.cap(0, "lock", "pypi:app", image)
	lockedWheel, lockedImage := runBoth(author)

	index.Add(release("2.0")...)
	pushBusybox(t, registry, versionLayer("2.0"))
	wheelRun, imageRun := runBoth(newUser(t, root, "CAP_INDEX_URL="+index.URL))
	equal(t, "the wheels without the lock", string(wheelRun.Output), `"2.0 2.0"`)
	equal(t, "the image without the lock", imageRun.Stdout, "2.0")

	for account, flags := range map[string][]string{root: nil, ordinary: {"--locked"}} {
		u := newUser(t, account, "CAP_INDEX_URL="+index.URL)
		tool(t, "install", "-o", account, filepath.Join(author.dir, "cap.lock"), u.dir)
		wheelRun, imageRun := runBoth(u, flags...)
		equal(t, "the locked wheels", string(wheelRun.Output), `"1.0 1.0"`)
		equal(t, "the locked image", imageRun.Stdout, "1.0")
		for got, want := range map[*document]document{&wheelRun: lockedWheel, &imageRun: lockedImage} {
			if !slices.Equal(got.Receipt.Materials, want.Receipt.Materials) {
				t.Errorf("%s ran\n%v\nwant\n%v", account, got.Receipt.Materials, want.Receipt.Materials)
			}
		}
		equal(t, "the error for what is not locked", u.run(126, "pypi:base", "--locked", "--approve").Error.Code, "not_locked")
	}
}

func TestChangedLayerIsRefused(t *testing.T) {
	t.Parallel()
	registry, u := startRegistry(t), newUser(t, ordinary)
	layer := versionLayer("1.0")
	image, _ := pushBusybox(t, registry, layer)
	// Byte 4 is in gzip's time stamp, so only the digest can tell.
	changed := flip(layer.Bytes, 4)
	call := []string{image, "--approve", "--", "cat", "/version"}

	check(t, os.WriteFile(registry.BlobPath(layer.Digest), changed, 0o600))
	requireCleanRefusal(u, changed, call)
	check(t, os.WriteFile(registry.BlobPath(layer.Digest), layer.Bytes, 0o600))
	equal(t, "stdout once it is mended", u.run(0, call...).Stdout, "1.0")
}

func TestChangedWheelIsRefused(t *testing.T) {
	t.Parallel()
	wheels := release("1.0")
	// Byte 10 is in a zip entry's time stamp, so only the digest can tell.
	changed := flip(wheels[1].Bytes(), 10)
	index := new(wheeltest.Index)
	index.Add(wheels...)
	var mended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, wheels[1].Filename()) && !mended.Load() {
			_, _ = w.Write(changed)
			return
		}
		index.ServeHTTP(w, r)
	}))
	defer server.Close()
	u := newUser(t, ordinary, "CAP_INDEX_URL="+server.URL+"/simple/")
	call := []string{"pypi:app", "--symbol", "versions", "--approve"}

	requireCleanRefusal(u, changed, call)
	mended.Store(true)
	equal(t, "the result once it is mended", string(u.run(0, call...).Output), `"1.0 1.0"`)
}

func TestLockedWheelThatWasUploadedAgainIsRefused(t *testing.T) {
	t.Parallel()
	wheels := release("1.0")
	index := wheeltest.Serve(t, wheels...)
	author := newUser(t, root, "CAP_INDEX_URL="+index.URL)
	author.cap(0, "lock", "pypi:app")

	wheels[1].Files["base.py"] = "VERSION = '1.1'\n"
	index.Add(wheels[1])
	u := newUser(t, root, "CAP_INDEX_URL="+index.URL, "CAP_LOCKFILE="+filepath.Join(author.dir, "cap.lock"))
	requireCleanRefusal(u, wheels[1].Bytes(), []string{"pypi:app", "--symbol", "versions", "--approve"})
}

func flip(content []byte, at int) []byte {
	content = bytes.Clone(content)
	content[at] ^= 1
	return content
}

// requireCleanRefusal looks at the home before another cap could sweep it.
func requireCleanRefusal(u *user, changed []byte, call []string) {
	t := u.t
	t.Helper()
	equal(t, "the error", u.run(125, call...).Error.Code, "integrity")
	left, err := filepath.Glob(filepath.Join(u.home, "store/tmp/*"))
	check(t, err)
	equal(t, "what is half-written", strings.Join(left, " "), "")
	check(t, filepath.WalkDir(filepath.Join(u.home, "store"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		equal(t, "the changed content in "+path, bytes.Equal(content, changed), false)
		return err
	}))
	u.cap(0, "store", "verify")
}
