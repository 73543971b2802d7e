package docker_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/docker"
)

// With no engine, Probe says how to get one.
func ExampleBackend_Probe() {
	home, _ := os.MkdirTemp("", "home")
	defer os.RemoveAll(home)
	defer os.Setenv("DOCKER_HOST", os.Getenv("DOCKER_HOST"))
	_ = os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(home, "absent.sock"))

	backend := docker.New(docker.Options{Home: home})
	defer backend.Close()
	_, err := backend.Probe(context.Background())
	fmt.Println(fault.From(err).Hint)
	// Output: start it, or correct DOCKER_HOST
}
