package lab

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/imagetest"
)

// Registry is a running docker-registry.
type Registry struct {
	// Host is its HOST:PORT.
	Host string

	dir     string
	process *exec.Cmd
}

// StartRegistry starts a registry that keeps its content in dir.
func StartRegistry(dir string) (*Registry, error) {
	// The registry does not say which port it took when it is given port 0.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Registry{Host: free.Addr().String(), dir: dir}
	_ = free.Close()

	var log bytes.Buffer
	r.process = exec.Command("docker-registry", "serve", Source("e2e/lab/registry.yml"))
	r.process.Dir, r.process.Env, r.process.Stderr = dir, []string{"REGISTRY_HTTP_ADDR=" + r.Host}, &log
	if err := r.process.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err = send(http.MethodGet, "http://"+r.Host+"/v2/", imagetest.Blob{}); err == nil {
			return r, nil
		}
	}
	r.Stop()
	return nil, fmt.Errorf("docker-registry did not start: %w\n%s", err, &log)
}

// Stop ends the registry, if it still runs.
func (r *Registry) Stop() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
}

// BlobPath is the file from which the registry serves a digest.
func (r *Registry) BlobPath(d digest.Digest) string {
	return filepath.Join(r.dir, "docker/registry/v2/blobs/sha256", d.Encoded()[:2], d.Encoded(), "data")
}

// Push stores an image as "REPOSITORY:TAG", and returns "HOST/REPOSITORY:TAG".
func (r *Registry) Push(name string, image imagetest.Blob) (string, error) {
	repository, tag, _ := strings.Cut(name, ":")
	base := "http://" + r.Host + "/v2/" + repository
	for _, blob := range image.Children {
		upload, err := send(http.MethodPost, base+"/blobs/uploads/", imagetest.Blob{})
		if err != nil {
			return "", err
		}
		if _, err := send(http.MethodPut, upload+"&digest="+blob.Digest.String(), blob); err != nil {
			return "", err
		}
	}
	_, err := send(http.MethodPut, base+"/manifests/"+tag, image)
	return r.Host + "/" + name, err
}

func send(method, url string, blob imagetest.Blob) (location string, err error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(blob.Bytes))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", blob.MediaType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(response.Body)
		return "", fmt.Errorf("%s %s: %s: %s", method, url, response.Status, body)
	}
	return response.Header.Get("Location"), nil
}
