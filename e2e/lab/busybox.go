package lab

import (
	"os"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/internal/imagetest"
)

// BusyboxPath is where Debian's busybox-static puts its program.
const BusyboxPath = "/bin/busybox"

// Busybox is an image with a shell and a few commands, under any further layers.
func Busybox(layers ...imagetest.Blob) (imagetest.Blob, error) {
	body, err := os.ReadFile(BusyboxPath)
	if err != nil {
		return imagetest.Blob{}, err
	}
	program := imagetest.File("bin/busybox", string(body))
	program.Mode = 0o755
	entries := []imagetest.Entry{imagetest.Dir("bin"), program}
	for _, name := range []string{"cat", "echo", "false", "sh", "touch"} {
		entries = append(entries, imagetest.Symlink("bin/"+name, "busybox"))
	}
	config := ocispec.ImageConfig{Env: []string{"PATH=/bin"}, Cmd: []string{"sh"}}
	return imagetest.Image(config, append([]imagetest.Blob{imagetest.Layer(entries...)}, layers...)...), nil
}
