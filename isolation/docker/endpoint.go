package docker

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// endpoint is where an engine listens.
type endpoint struct {
	host string
	// chosenBy says what named it, if anything did.
	chosenBy string
	tls      *tlsconfig.Options
}

// findEndpoint follows the Docker CLI's order. If nothing names an engine, it takes
// the first of the sockets that exists.
func findEndpoint(sockets []string) (endpoint, error) {
	folder := os.Getenv("DOCKER_CONFIG")
	if home, err := os.UserHomeDir(); folder == "" && err == nil {
		folder = filepath.Join(home, ".docker")
	}
	if host := strings.TrimSpace(os.Getenv("DOCKER_HOST")); host != "" {
		if !strings.Contains(host, "://") {
			host = "tcp://" + host
		}
		e := endpoint{host: host, chosenBy: "DOCKER_HOST"}
		if verify := os.Getenv("DOCKER_TLS_VERIFY") != ""; verify || os.Getenv("DOCKER_TLS") != "" {
			e.tls = tlsFiles(cmp.Or(os.Getenv("DOCKER_CERT_PATH"), folder), !verify)
		}
		return e, nil
	}
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		settings, err := config.Load(folder)
		if err != nil {
			return endpoint{}, fault.New(fault.Backend, "cannot tell which Docker context to use: %w", err).WithHint("mend that file, or set DOCKER_HOST")
		}
		name = settings.CurrentContext
	}
	if name != "" && name != "default" {
		return readContext(folder, name)
	}
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err == nil {
			return endpoint{host: "unix://" + socket}, nil
		}
	}
	return endpoint{}, fault.New(fault.Backend, "there is no Docker or Podman socket here").
		WithHint("install and start Docker, or run `systemctl --user start podman.socket`, or set DOCKER_HOST")
}

func usualSockets() []string {
	sockets := []string{"/var/run/docker.sock"}
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		sockets = append(sockets, runtime+"/docker.sock", runtime+"/podman/podman.sock")
	}
	if home, err := os.UserHomeDir(); err == nil {
		sockets = append(sockets, home+"/.docker/run/docker.sock")
	}
	return append(sockets, "/run/podman/podman.sock")
}

// readContext reads the CLI's files itself, as its package for them brings a
// second API client.
func readContext(folder, name string) (endpoint, error) {
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	id := digest.FromString(name).Encoded()
	text, err := os.ReadFile(filepath.Join(folder, "contexts", "meta", id, "meta.json"))
	if err == nil {
		err = json.Unmarshal(text, &meta)
	}
	if err != nil {
		return endpoint{}, fault.New(fault.Backend, "cannot read the Docker context %q: %w", name, err).WithHint("choose one that `docker context ls` lists")
	}
	e := endpoint{host: meta.Endpoints.Docker.Host, chosenBy: "the Docker context " + name}
	if tls := tlsFiles(filepath.Join(folder, "contexts", "tls", id, "docker"), meta.Endpoints.Docker.SkipTLSVerify); tls.CAFile != "" || tls.CertFile != "" || tls.InsecureSkipVerify {
		e.tls = tls
	}
	return e, nil
}

func tlsFiles(folder string, skipVerify bool) *tlsconfig.Options {
	ifThere := func(name string) string {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			return ""
		}
		return filepath.Join(folder, name)
	}
	return &tlsconfig.Options{
		CAFile: ifThere("ca.pem"), CertFile: ifThere("cert.pem"), KeyFile: ifThere("key.pem"),
		InsecureSkipVerify: skipVerify, ExclusiveRootPools: true,
	}
}

// socket is the engine's file, if it is on this machine.
func (e endpoint) socket() (string, bool) { return strings.CutPrefix(e.host, "unix://") }

func (e endpoint) newClient() (*client.Client, error) {
	ssh, err := connhelper.GetConnectionHelper(e.host)
	if err != nil {
		return nil, err
	}
	if ssh != nil {
		return client.NewClientWithOpts(client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer))
	}
	var options []client.Opt
	if _, local := e.socket(); e.tls != nil && !local {
		secure, err := tlsconfig.Client(*e.tls)
		if err != nil {
			return nil, err
		}
		options = append(options, client.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: secure}, CheckRedirect: client.CheckRedirect}))
	}
	return client.NewClientWithOpts(append(options, client.WithHost(e.host))...)
}
