//go:build e2e

package rootfs

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/imagetest"
)

func docker(stdin []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("docker", args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("docker %s: %w: %s", args[0], err, &stderr)
	}
	return out, nil
}

// dockerTree is the root of a container of the image.
func dockerTree(t *testing.T, image imagetest.Blob) ([]string, error) {
	name := "cap-rootfs-" + strings.ToLower(rand.Text())
	var files []entry
	var paths []string
	for _, blob := range image.Children {
		paths = append(paths, blob.Digest.Encoded())
		files = append(files, file(blob.Digest.Encoded(), string(blob.Bytes)))
	}
	index := must(json.Marshal([]map[string]any{{"Config": paths[0], "Layers": paths[1:], "RepoTags": []string{name + ":1"}}}))
	if _, err := docker(imagetest.Tar(append(files, file("manifest.json", string(index)))...), "load"); err != nil {
		return nil, err
	}
	t.Cleanup(func() { must(docker(nil, "rmi", name+":1")) })
	must(docker(nil, "create", "--pull=never", "--network=none", "--name", name, name+":1", "/none"))
	t.Cleanup(func() { must(docker(nil, "rm", name)) })

	var lines []string
	contents := map[string]string{}
	for archive := tar.NewReader(bytes.NewReader(must(docker(nil, "export", name)))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			t.Fatal(err)
		}
		content := string(must(io.ReadAll(archive))) + header.Linkname
		if header.Typeflag == tar.TypeLink {
			content = contents[header.Linkname]
		}
		contents[header.Name] = content
		lines = append(lines, line(inRoot(header.Name), header.FileInfo().Mode(), content))
	}
}

func TestDockerGivesTheSameTrees(t *testing.T) {
	if os.Getenv("DOCKER_HOST") == "" {
		t.Fatal("set DOCKER_HOST to an engine that tests may use")
	}
	if driver := string(must(docker(nil, "info", "--format", "{{.Driver}}"))); driver != "overlay2\n" {
		t.Fatalf("the engine's storage driver is %q, not Docker's default, overlay2", driver)
	}
	for _, stack := range stacks() {
		t.Run(stack.name, func(t *testing.T) {
			t.Parallel()
			lines, err := dockerTree(t, imageOf(stack.layers...))
			switch {
			case stack.unlikeDocker != "":
				if err == nil && strings.Join(own(lines), ",") == stack.want {
					t.Errorf("Docker does agree, though %s", stack.unlikeDocker)
				}
			case err != nil:
				t.Fatal(err)
			default:
				wantTree(t, lines, stack.want)
			}
		})
	}
}
