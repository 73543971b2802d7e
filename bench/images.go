package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/imagetest"
)

func imageCases() (all []benchCase) {
	for _, image := range []struct {
		name, what          string
		layers, size, turns int
		coldTarget          float64
	}{
		{"100mb", "a 100 MB image", 2, 98e6, 5, 0.5},
		{"100-layers", "an image of 100 layers", 99, 98e6, 2, 0},
		{"1gb", "a 1 GB image", 20, 998e6, 2, 0},
	} {
		all = append(all, benchCase{
			name: "image-cold-" + image.name, what: "Cold pull and run of " + image.what, peer: "`docker run`, hardened",
			target: image.coldTarget, turns: image.turns, want: greeting, needsDocker: true,
			sides: func(s *stage) (side, side) {
				name := s.imageOf(image.layers, image.size)
				return s.capEcho(name).after(s.emptyHome), s.dockerEcho(name).after(s.dockerForget(name))
			},
		}, benchCase{
			name: "image-warm-" + image.name, what: "Warm `cap run` of " + image.what, peer: "`docker run`, hardened",
			turns: 15, want: greeting, needsDocker: true,
			sides: func(s *stage) (side, side) {
				name := s.imageOf(image.layers, image.size)
				return s.capEcho(name), s.dockerEcho(name)
			},
		})
	}
	return all
}

func (s *stage) busybox() string {
	return s.once("busybox", func() (string, error) {
		image, err := lab.Busybox()
		if err != nil {
			return "", err
		}
		return s.registry.Push("busybox:1.36", image)
	})
}

// imageOf has busybox, and then count layers with size bytes of real files from the
// Go installation: by turns a few programs, and thousands of sources.
func (s *stage) imageOf(count, size int) string {
	name := fmt.Sprintf("large-%d-%d-", count, size)
	return s.once(name, func() (string, error) {
		goRoot := s.keep(lab.Output(exec.Command("go", "env", "GOROOT")))
		var layers []imagetest.Blob
		for i := range count {
			layers = append(layers, s.layerOf(goRoot, []string{"pkg", "src"}[i%2:], fmt.Sprint(name, i), size/count))
		}
		image, err := lab.Busybox(layers...)
		if err != nil {
			return "", err
		}
		return s.registry.Push(name+"image:1", image)
	})
}

// layerOf packs the files of some folders that fit a budget of bytes. Each ends in the layer's
// name, so that no two layers have a file in common.
func (s *stage) layerOf(goRoot string, folders []string, name string, budget int) imagetest.Blob {
	var entries []imagetest.Entry
	left := int64(budget)
	pack := func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > left {
			return err
		}
		body, err := os.ReadFile(file)
		entries = append(entries, imagetest.File(path.Join(name, strings.TrimPrefix(file, goRoot)), string(body)+name))
		if left -= int64(len(body)); left < 1000 {
			return fs.SkipAll
		}
		return err
	}
	for _, folder := range folders {
		s.check(filepath.WalkDir(filepath.Join(goRoot, folder), pack))
	}
	return imagetest.Layer(entries...)
}

// busyboxRoot is a root folder, for the peers that take no image.
func (s *stage) busyboxRoot() string {
	return s.once("root", func() (string, error) {
		for _, mountPoint := range []string{"proc", "dev", "tmp"} {
			s.folder("bundle/rootfs/" + mountPoint)
		}
		_, err := s.command("cp", lab.BusyboxPath, filepath.Join(s.folder("bundle/rootfs/bin"), "echo")).run()
		return s.path("bundle/rootfs"), err
	})
}
