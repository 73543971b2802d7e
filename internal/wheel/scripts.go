package wheel

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/capbroker/capbroker/fault"
)

// Script is a command in the environment's bin folder.
type Script struct {
	Name string
	// Target is an entry point's "module:function". It is empty for a file that
	// the wheel brings itself, such as a binary.
	Target string
}

func (w *Wheel) findScripts() error {
	targets := map[string]string{}
	for _, e := range w.entries {
		name, isInBin := e.path, e.scheme == scripts
		if e.scheme == data {
			name, isInBin = strings.CutPrefix(name, "bin/")
		}
		if isInBin && !strings.Contains(name, "/") {
			targets[name] = ""
		}
	}
	text, err := w.readInfo("entry_points.txt")
	if err != nil {
		return err
	}
	declared, err := parseEntryPoints(string(text))
	if err != nil {
		return err
	}
	maps.Copy(targets, declared)
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		w.Scripts = append(w.Scripts, Script{name, targets[name]})
	}
	return nil
}

// parseEntryPoints gives the target of each console and GUI script.
func parseEntryPoints(text string) (map[string]string, error) {
	targets := map[string]string{}
	inScripts := false
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "["):
			inScripts = line == "[console_scripts]" || line == "[gui_scripts]"
		case inScripts && line != "" && line[0] != '#' && line[0] != ';':
			name, target, _ := strings.Cut(line, "=")
			target, _, _ = strings.Cut(target, "[") // extras, which installers ignore
			module, function, _ := strings.Cut(target, ":")
			name, module, function = strings.TrimSpace(name), strings.TrimSpace(module), strings.TrimSpace(function)
			if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/\x00") || !isDotted(module) || !isDotted(function) {
				return nil, fault.New(fault.Integrity, "the wheel's script %q is not NAME = MODULE:FUNCTION", line)
			}
			targets[name] = module + ":" + function
		}
	}
	return targets, nil
}

func isDotted(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && r != '.' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

//go:embed launcher.tmpl
var launcherTemplate string

// launcher is the program that calls an entry point.
func launcher(interpreter, target string) string {
	module, function, _ := strings.Cut(target, ":")
	object, _, _ := strings.Cut(function, ".")
	return strings.NewReplacer(
		"{interpreter}", interpreter, "{module}", module, "{object}", object, "{function}", function,
	).Replace(launcherTemplate)
}
