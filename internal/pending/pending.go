package pending

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

const (
	lifetime  = 24 * time.Hour
	mostBytes = 1 << 20
	mostFiles = 1000
)

// Payload is what a caller gave.
type Payload struct {
	Args  []string          `json:"args"`
	Env   map[string]string `json:"env"`
	Input []byte            `json:"inputBase64"`
	Stdin []byte            `json:"stdinBase64"`
}

// Folder holds payloads by receipt id. None need survive: the reader checks each
// against its receipt.
type Folder string

// In is the folder of a home.
func In(home string) Folder { return Folder(filepath.Join(home, "pending")) }

// Keep saves a payload, unless it is empty or too large to read, or too many wait.
func (f Folder) Keep(id string, payload Payload) {
	size := len(payload.Input) + len(payload.Stdin)
	if size+len(payload.Args)+len(payload.Env) == 0 || size > mostBytes || f.Sweep() >= mostFiles || os.MkdirAll(string(f), 0o700) != nil {
		return
	}
	if encoded, err := json.Marshal(payload); err == nil && len(encoded) <= 2*mostBytes {
		_ = os.WriteFile(filepath.Join(string(f), id), encoded, 0o600)
	}
}

// Load gives an empty payload for one that is not kept.
func (f Folder) Load(id string) (payload Payload) {
	f.Sweep()
	encoded, _ := os.ReadFile(filepath.Join(string(f), id))
	_ = json.Unmarshal(encoded, &payload)
	return payload
}

// Forget removes a payload.
func (f Folder) Forget(id string) { _ = os.Remove(filepath.Join(string(f), id)) }

// Sweep removes the payloads that are over a day old, and counts the rest.
func (f Folder) Sweep() (left int) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() > lifetime {
			f.Forget(entry.Name())
		} else {
			left++
		}
	}
	return left
}
