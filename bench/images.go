package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/imagetest"
)

func (s *stage) busybox() string {
	return s.once("busybox", func() (string, error) {
		image, err := lab.Busybox()
		if err != nil {
			return "", err
		}
		return s.registry.Push("busybox:1.36", image)
	})
}

// largeImage unpacks to 100 MB of real files, from the Go installation: busybox,
// a layer of a few programs, and a layer of thousands of sources.
func (s *stage) largeImage() string {
	return s.once("large", func() (string, error) {
		goRoot := s.keep(lab.Output(exec.Command("go", "env", "GOROOT")))
		programs, size := s.layerOf(filepath.Join(goRoot, "pkg"), "programs", 50e6)
		sources, _ := s.layerOf(filepath.Join(goRoot, "src"), "sources", 98e6-size)
		image, err := lab.Busybox(programs, sources)
		if err != nil {
			return "", err
		}
		return s.registry.Push("large:1", image)
	})
}

// layerOf packs the files of dir that fit a budget of bytes.
func (s *stage) layerOf(dir, under string, budget int) (layer imagetest.Blob, size int) {
	var entries []imagetest.Entry
	s.check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		body, err := os.ReadFile(filepath.Join(dir, name))
		if size+len(body) <= budget {
			size += len(body)
			entries = append(entries, imagetest.File(path.Join(under, name), string(body)))
		}
		return err
	}))
	return imagetest.Layer(entries...), size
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
