package registry

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/git-pkgs/purl"
	"gopkg.in/ini.v1"

	"github.com/capbroker/capbroker/fault"
)

// Config says which registry has a package, and how to log in to it.
type Config struct {
	// registries are by scope, with the default one under "". None holds a login.
	registries map[string]*url.URL
	// logins maps "//host/path/" to the Authorization header for what is beneath it.
	logins map[string]string
}

// LoadConfig reads the user's .npmrc, NPM_CONFIG_REGISTRY and NPM_TOKEN.
func LoadConfig(getenv func(string) string) (*Config, error) {
	name := cmp.Or(setting(getenv, "userconfig"), filepath.Join(getenv("HOME"), ".npmrc"))
	text, err := os.ReadFile(name)
	// Passing over a file that was named would send private names to the public registry.
	if err != nil && (setting(getenv, "userconfig") != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fault.New(fault.Usage, "cannot read npm's settings: %w", err).WithHint("grant the file when you add the binder")
	}
	return parseConfig(text, getenv)
}

func setting(getenv func(string) string, name string) string {
	return cmp.Or(getenv("npm_config_"+name), getenv("NPM_CONFIG_"+strings.ToUpper(name)))
}

var variable = regexp.MustCompile(`\$\{(\w+)\??\}`)

func parseConfig(npmrc []byte, getenv func(string) string) (*Config, error) {
	file, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "=", AllowBooleanKeys: true, IgnoreContinuation: true}, npmrc)
	if err != nil || strings.Contains(string(npmrc), "\x00") { // err quotes a line, which may be a token
		return nil, fault.New(fault.Usage, "the .npmrc is malformed").WithHint("save it as UTF-8, with one KEY=VALUE on each line")
	}
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(use string) string { return getenv(strings.Trim(use, "${?}")) })
	}
	settings := map[string]string{}
	for key, value := range file.Section("").KeysHash() {
		key = expand(key)
		if lower := strings.ToLower(key); strings.HasSuffix(":"+lower, ":registry") {
			key = lower // passing over it would send private names to the public registry
		}
		if key == ":registry" || key == "@:registry" {
			return nil, fault.New(fault.Usage, "the .npmrc gives a registry for a scope with no name").WithHint("grant the variables that it uses")
		}
		settings[key] = expand(value)
	}
	if _, named := settings["registry"]; !named {
		settings["registry"] = purl.DefaultRegistry("npm")
	}
	settings["registry"] = cmp.Or(setting(getenv, "registry"), settings["registry"])

	c := &Config{registries: map[string]*url.URL{}, logins: map[string]string{}}
	for key, value := range settings {
		prefix, name := "", key
		if i := strings.LastIndex(key, ":"); i >= 0 {
			prefix, name = key[:i], key[i+1:]
		}
		if name == "registry" {
			if err := c.addRegistry(prefix, value); err != nil {
				return nil, err
			}
		} else if header := loginAt(settings, prefix); header != "" && strings.HasPrefix(prefix, "//") {
			c.logins[strings.TrimSuffix(prefix, "/")+"/"] = header
		}
	}
	for _, base := range c.registries {
		if password, has := base.User.Password(); has {
			c.logins[realm(base)] = basic(base.User.Username(), password)
		}
		base.User = nil
	}
	// With an .npmrc, the token may be meant for another registry than the default one.
	if base, token := c.registries[""], getenv("NPM_TOKEN"); token != "" && len(npmrc) == 0 {
		c.logins[realm(base)] = "Bearer " + token
	}
	return c, nil
}

func (c *Config) addRegistry(scope, address string) error {
	base, err := url.Parse(strings.TrimSuffix(address, "/") + "/")
	if err != nil || base.Host == "" || base.RawQuery != "" || base.Scheme != "https" && base.Scheme != "http" {
		return fault.New(fault.Usage, "the registry for %s is not an HTTP or HTTPS URL", cmp.Or(scope, "unscoped packages")).
			WithHint("correct NPM_CONFIG_REGISTRY or the .npmrc, and grant the variables that it uses")
	}
	c.registries[scope] = base
	return nil
}

func loginAt(settings map[string]string, prefix string) string {
	if token := settings[prefix+":_authToken"]; token != "" {
		return "Bearer " + token
	}
	if encoded := settings[prefix+":_auth"]; encoded != "" {
		return "Basic " + encoded
	}
	if password, _ := base64.StdEncoding.DecodeString(settings[prefix+":_password"]); len(password) > 0 {
		return basic(settings[prefix+":username"], string(password))
	}
	return ""
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func realm(address *url.URL) string { return "//" + address.Host + address.EscapedPath() }

// For gives the registry that has a package.
func (c *Config) For(name string) *url.URL {
	scope, _, _ := strings.Cut(name, "/")
	return cmp.Or(c.registries[strings.ToLower(scope)], c.registries[""])
}

// login is the Authorization header with the longest prefix of an address. It
// travels unencrypted only to a host that is itself configured as http.
func (c *Config) login(address *url.URL) (header string) {
	safe := address.Scheme == "https"
	for _, base := range c.registries {
		safe = safe || base.Scheme == address.Scheme && base.Host == address.Host
	}
	longest := 0
	for prefix, candidate := range c.logins {
		if safe && len(prefix) > longest && strings.HasPrefix(realm(address), prefix) {
			header, longest = candidate, len(prefix)
		}
	}
	return header
}

// String names the registries, without their logins.
func (c *Config) String() string { return fmt.Sprint(c.registries) }
