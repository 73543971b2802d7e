package pipconf

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/text"
)

// Settings are those of pip's that decide where wheels come from.
type Settings struct {
	// Indexes are index-url, then each extra-index-url. An empty string stands
	// for the public index.
	Indexes []string
	// NoIndex says that the user has turned indexes off.
	NoIndex bool
	// TrustedHosts, each with or without a port, may be reached by plain HTTP.
	TrustedHosts []string
	Network      fetch.Options
}

// Load reads pip's files and variables, in pip's order of precedence.
func Load() (Settings, error) {
	values := map[option]string{}
	for _, name := range files() {
		saved, err := readText(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err == nil {
			err = parseINI(saved, values)
		}
		if err != nil {
			return Settings{}, fault.New(fault.Usage, "read pip's settings in %s: %w", name, err).
				WithHint("mend the file, or set PIP_CONFIG_FILE=%s to use no such files", os.DevNull)
		}
	}
	get := func(key string) string {
		variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		return cmp.Or(strings.TrimSpace(os.Getenv(variable)), values[option{"install", key}], values[option{"global", key}])
	}
	return Settings{
		Indexes:      append([]string{get("index-url")}, strings.Fields(get("extra-index-url"))...),
		NoIndex:      slices.Contains([]string{"1", "y", "yes", "t", "true", "on"}, strings.ToLower(get("no-index"))),
		TrustedHosts: strings.Fields(strings.ToLower(get("trusted-host"))),
		Network: fetch.Options{
			CAFile:     expandHome(cmp.Or(get("cert"), os.Getenv("REQUESTS_CA_BUNDLE"))),
			ClientCert: expandHome(get("client-cert")),
			Proxy:      get("proxy"),
		},
	}, nil
}

// files lists pip's configuration files; a later one overrides an earlier one.
func files() []string {
	named := os.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil
	}
	folders := append(filepath.SplitList(under(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"), "pip")), "/etc")
	user := []string{"~/.pip", under(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "pip")}
	if runtime.GOOS == "darwin" {
		folders = append(folders, "/Library/Application Support/pip")
		user = append(user, "~/Library/Application Support/pip")
	}
	if _, err := os.Stat(named); err != nil { // a named file replaces the user's own
		folders = append(folders, user...)
	}
	if environment := os.Getenv("VIRTUAL_ENV"); environment != "" {
		folders = append(folders, environment)
	}
	var names []string
	for _, folder := range folders {
		names = append(names, filepath.Join(expandHome(folder), "pip.conf"))
	}
	return append(names, named)
}

// under adds a child to each folder of a list.
func under(list, child string) string {
	const separator = string(os.PathListSeparator)
	return strings.ReplaceAll(list, separator, "/"+child+separator) + "/" + child
}

func expandHome(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(cmp.Or(os.Getenv("HOME"), "/"), rest)
	}
	return name
}

func readText(name string) (string, error) {
	saved, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	decoded, err := text.Decode(saved)
	return string(decoded), err
}
