package oci_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
)

// report is what testdata/guest prints.
type report struct {
	Args, Env []string
	Dir       string
	UID, GID  int
	Files     map[string]string
}

func guestLayer(t *testing.T) imagetest.Blob {
	program := filepath.Join(t.TempDir(), "guest")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", program, "./testdata/guest")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return imagetest.PlainLayer(imagetest.Program(t, "usr/bin/guest", program))
}

func (f *fixture) report(call registry.Call) (seen report, result rig.Result) {
	f.t.Helper()
	result = f.Complete(f.t, call)
	if err := json.Unmarshal([]byte(result.Stdout), &seen); err != nil {
		f.t.Fatal(err, result.Stdout)
	}
	return seen, result
}

func TestRun(t *testing.T) {
	guest := guestLayer(t)
	// No image here has a shell, or a PATH.
	withGuest := func(config ocispec.ImageConfig, files ...imagetest.Entry) imagetest.Blob {
		if config.Entrypoint == nil {
			config.Entrypoint = []string{"guest"}
		}
		return imagetest.Image(config, guest, imagetest.Layer(files...))
	}
	start := func(t *testing.T, config ocispec.ImageConfig, files ...imagetest.Entry) *fixture {
		f := newFixture(t)
		f.hub.Push(t, "a/app:1", withGuest(config, files...))
		return f
	}
	const app = "oci:a/app:1"

	t.Run("arguments replace Cmd", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{Cmd: []string{"default"}, Env: []string{"A=b c"}})
		for want, args := range map[string][]string{"[guest default]": nil, "[guest x y]": {"x", "y"}} {
			if seen, _ := f.report(rig.Call(app, args...)); fmt.Sprint(seen.Args) != want || !slices.Contains(seen.Env, "A=b c") {
				t.Errorf("%+v", seen)
			}
		}
	})
	t.Run("a cleared entrypoint, and no shell", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{Entrypoint: []string{""}})
		f.report(rig.Call(app, "guest"))
		if result := f.Attempt(t, rig.Call(app, "sh", "-c", "true")); !fault.Is(result.Err, fault.NoSuchSymbol) {
			t.Error(result.Err)
		}
	})
	t.Run("USER", func(t *testing.T) {
		for user, want := range map[string][2]int{"app": {1234, 99}, "app:staff": {1234, 50}, "7:8": {7, 8}, "root": {65534, 65534}} {
			f := start(t, ocispec.ImageConfig{User: user},
				imagetest.File("etc/passwd", "root:x:0:0::/root:\napp:x:1234:99::/home/app:\n"), imagetest.File("etc/group", "staff:x:50:\n"))
			seen, _ := f.report(rig.Call(app, "/proc/self/uid_map"))
			if mapped := strings.Fields(seen.Files["/proc/self/uid_map"]); [2]int{seen.UID, seen.GID} != want || len(mapped) != 3 || mapped[1] == "0" {
				t.Errorf("%s: %+v", user, seen)
			}
		}
	})
	t.Run("a WORKDIR that does not exist", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{WorkingDir: "/not/there"})
		if seen, _ := f.report(rig.Call(app)); seen.Dir != "/not/there" {
			t.Errorf("%+v", seen)
		}
	})
	t.Run("a VOLUME is scratch space", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{Volumes: map[string]struct{}{"/data": {}, "/absent": {}}}, imagetest.File("data/seed", "s"))
		seen, _ := f.report(rig.Call(app, "/data/seed", "/data/new=n", "/absent/new=a", "/usr/new=u"))
		if seen.Files["/data/seed"]+seen.Files["/data/new"]+seen.Files["/absent/new"] != "sna" || !strings.Contains(seen.Files["/usr/new"], "read-only") {
			t.Error(seen.Files)
		}
		if seen, _ = f.report(rig.Call(app, "/data/new")); seen.Files["/data/new"] != "" {
			t.Error("the volume outlived its call")
		}
	})
	t.Run("the same bytes under two names", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{})
		image := withGuest(ocispec.ImageConfig{})
		f.hub.Push(t, "b/twin:1", image)
		for _, name := range []string{"a/app", "b/twin"} {
			_, result := f.report(rig.Call("oci:" + name + ":1"))
			if got := result.Receipt.ImmutableArtifact; got != "oci:docker.io/"+name+"@"+image.Digest.String() {
				t.Error(got)
			}
		}
	})
	t.Run("a tag that moves between plan and run", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{}, imagetest.File("mark", "planned"))
		call := rig.Call(app, "/mark")
		if _, err := f.Plan(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		f.hub.Push(t, "a/app:1", withGuest(ocispec.ImageConfig{}, imagetest.File("mark", "moved")))
		for _, want := range []string{"planned", "moved"} {
			if seen, _ := f.report(call); seen.Files["/mark"] != want {
				t.Errorf("%v, want %s", seen.Files, want)
			}
			call.Refresh = true
		}
	})
	t.Run("logins", func(t *testing.T) {
		for _, c := range []struct {
			auth     imagetest.Interceptor
			loggedIn bool
		}{{imagetest.BasicAuth, true}, {imagetest.TokenAuth(false), true}, {imagetest.TokenAuth(true), false}} {
			f, config := start(t, ocispec.ImageConfig{}), `{"credsStore":"not-installed"}`
			if f.hub.Intercept(c.auth); c.loggedIn {
				config = imagetest.Login(f.hub.Host, imagetest.Password)
			}
			imagetest.Home(t, imagetest.File(".docker/config.json", config))
			if _, result := f.report(rig.Call(app)); strings.Contains(fmt.Sprintf("%+v", result.Receipt), imagetest.Password) {
				t.Error("the receipt holds the password")
			}
		}
	})
	t.Run("the registry is down", func(t *testing.T) {
		f := start(t, ocispec.ImageConfig{})
		_, result := f.report(rig.Call(app))
		f.hub.Stop()
		f.report(rig.Call(result.Receipt.ImmutableArtifact))
		if _, err := f.Try(t.Context(), rig.Call("oci:a/app:2")); !fault.Is(err, fault.Unavailable) {
			t.Error(err)
		}
	})
	t.Run("100 layers from an archive", func(t *testing.T) {
		layers := []imagetest.Blob{guest}
		for i := range 99 {
			layers = append(layers, imagetest.PlainLayer(imagetest.File("top", fmt.Sprint(i))))
		}
		archive := writeFile(t, "app.tar", imagetest.Tar(imagetest.Layout(imagetest.Image(ocispec.ImageConfig{}, layers...))...))
		if seen, _ := newFixture(t).report(rig.Call("oci:"+archive, "guest", "/top")); seen.Files["/top"] != "98" {
			t.Error(seen.Files)
		}
	})
}
