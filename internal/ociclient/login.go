package ociclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/types"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// login is the credential for a repository. One that cannot be read is no
// reason to stop a public pull, so the problem is kept for when it matters.
type login struct {
	auth    authn.Authenticator
	problem error
}

// findLogin gives up when ctx ends, as a credential helper may wait for ever.
func findLogin(ctx context.Context, target endpoint) (login, error) {
	found := make(chan login, 1)
	go func() { found <- searchLoginFiles(target) }()
	select {
	case l := <-found:
		return l, nil
	case <-ctx.Done():
		return login{}, ctx.Err()
	}
}

// searchLoginFiles differs from authn.DefaultKeychain, which ignores Podman's
// files whenever Docker has one, and misses Podman's name for Docker Hub.
func searchLoginFiles(target endpoint) login {
	var problem error
	for _, file := range loginFiles() {
		saved, err := readLogin(file, target)
		if found := credential(saved); found != (authn.AuthConfig{}) {
			return login{auth: authn.FromConfig(found)}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			problem = cmp.Or(problem, err)
		}
	}
	return login{auth: authn.Anonymous, problem: problem}
}

func loginFiles() []string {
	home, _ := os.UserHomeDir()
	under := func(dir string, parts ...string) string {
		if dir == "" {
			return ""
		}
		return filepath.Join(dir, filepath.Join(parts...))
	}
	return []string{
		os.Getenv("REGISTRY_AUTH_FILE"),
		under(cmp.Or(os.Getenv("DOCKER_CONFIG"), under(home, ".docker")), config.ConfigFileName),
		under(os.Getenv("XDG_RUNTIME_DIR"), "containers", "auth.json"),
		under(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), under(home, ".config")), "containers", "auth.json"),
	}
}

func readLogin(file string, target endpoint) (types.AuthConfig, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return types.AuthConfig{}, err
	}
	logins, err := config.LoadFromReader(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if err != nil {
		return types.AuthConfig{}, fmt.Errorf("%s: %w", file, err)
	}
	host := target.host
	if host == name.DefaultRegistry {
		host = hub
	}
	// Podman can keep a login for one namespace. The longest match wins.
	for scope := host + "/" + target.repository; len(scope) > len(host); scope = path.Dir(scope) {
		if scoped, ok := logins.AuthConfigs[scope]; ok {
			return scoped, nil
		}
	}
	found, err := logins.GetAuthConfig(host)
	if host == hub && credential(found) == (authn.AuthConfig{}) {
		found = logins.AuthConfigs[hub]
	}
	return found, err
}

func credential(saved types.AuthConfig) authn.AuthConfig {
	return authn.AuthConfig{
		Username: saved.Username, Password: saved.Password,
		IdentityToken: saved.IdentityToken, RegistryToken: saved.RegistryToken,
	}
}
