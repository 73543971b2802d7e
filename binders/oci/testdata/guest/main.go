// Command guest reports how it was started, then reads and writes the files
// that its arguments name.
package main

import (
	"encoding/json"
	"os"
	"strings"
)

func main() {
	dir, _ := os.Getwd()
	files := map[string]string{}
	for _, arg := range os.Args[1:] {
		name, text, write := strings.Cut(arg, "=")
		var err error
		if write {
			err = os.WriteFile(name, []byte(text), 0o600)
		}
		content, _ := os.ReadFile(name)
		if files[name] = string(content); err != nil {
			files[name] = err.Error()
		}
	}
	_ = json.NewEncoder(os.Stdout).Encode(map[string]any{
		"Args": os.Args, "Env": os.Environ(), "Dir": dir, "UID": os.Getuid(), "GID": os.Getgid(), "Files": files,
	})
}
