package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/tomlfile"
)

// settings are the flags that a variable or the config file can also set, and
// whether each takes a list. Approvals and grants are not among them: those are
// given call by call.
func settings() map[string]bool {
	return map[string]bool{
		"index-url": true, "insecure-registry": true, "trusted-key": true,
		"ability-index": true, "ability-index-key": true, "executor": true,
		"trusted-root": false, "tuf-url": false, "tuf-root": false, "actor": false,
		"output": false, "python": false, "runtime": false, "registry-mirror": false, "isolation": false,
		"offline": false, "locked": false, "lockfile": false, "budget": false, "run-id": false, "thread-id": false,
		"docker-runtime": false, "kube-context": false, "kube-namespace": false, "kube-registry": false, "kube-runtime-class": false,
		"timeout": false, "memory": false, "pids": false, "cpus": false, "max-output": false,
	}
}

// applySettings fills the flags that were not given, from CAP_* and then the config file.
func applySettings(command *cobra.Command) error {
	path, configured, err := readConfig()
	if err != nil {
		return err
	}
	for name, isList := range settings() {
		flag := command.Flags().Lookup(name)
		if flag == nil || flag.Changed {
			continue
		}
		source, values := path+": "+name, configured[name]
		variable := "CAP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			source, values = variable, []string{value}
			if isList {
				values = strings.Fields(value)
			}
		}
		for _, value := range values {
			if err := flag.Value.Set(value); err != nil {
				return fault.New(fault.Usage, "%s: %w", source, err).WithHint("correct it, or give --%s", name)
			}
		}
	}
	return nil
}

func readConfig() (path string, configured map[string][]string, err error) {
	dir, err := home.Default()
	if err != nil {
		return "", nil, nil // a command that needs a home will say so
	}
	path = filepath.Join(dir, "config.toml")
	var document map[string]any
	if err := tomlfile.Read(path, &document); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	configured = map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		name := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(key), "_", "-"))
		values, err := settingValues(name, document[key])
		if _, twice := configured[name]; twice {
			err = errors.New("it is set twice")
		}
		if err != nil {
			return "", nil, fault.New(fault.Usage, "%s: %s: %w", path, key, err).
				WithHint("the settings are %s", strings.Join(slices.Sorted(maps.Keys(settings())), ", "))
		}
		configured[name] = values
	}
	return path, configured, nil
}

func settingValues(name string, value any) (values []string, err error) {
	takesList, known := settings()[name]
	if !known {
		return nil, fmt.Errorf("there is no such setting%s", didYouMean(name, slices.Collect(maps.Keys(settings()))))
	}
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	} else if !takesList {
		return nil, errors.New("it takes one value, not a list")
	}
	for _, item := range list {
		switch item.(type) {
		case string, bool, int64, float64:
			values = append(values, strings.TrimSpace(fmt.Sprint(item)))
		default:
			return nil, errors.New("its value must be text, a number, true or false")
		}
	}
	return values, nil
}
