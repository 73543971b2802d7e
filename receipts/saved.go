package receipts

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

// maxSavedBytes holds some 75,000 checkpoints.
const maxSavedBytes = 16 << 20

// savedLine is a line that is neither blank nor a comment, with single spaces.
type savedLine struct {
	number int
	text   string
}

// readSaved reads a file that a user kept. Of the JSON documents that cap
// prints, it reads the named member.
func readSaved(in io.Reader, member string) ([]savedLine, error) {
	saved, err := io.ReadAll(io.LimitReader(in, maxSavedBytes+1))
	if err != nil {
		return nil, err
	}
	if len(saved) > maxSavedBytes {
		return nil, fault.New(fault.Usage, "it is over %d MiB", maxSavedBytes>>20)
	}
	if saved, err = text.Decode(saved); err != nil {
		return nil, err
	}
	content := string(saved)
	if strings.HasPrefix(strings.TrimSpace(content), "{") {
		if content, err = members(content, member); err != nil {
			return nil, err
		}
	}
	var lines []savedLine
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)) {
		number++
		// Files that were joined have a byte order mark each.
		line = strings.Join(strings.Fields(strings.TrimPrefix(line, "\ufeff")), " ")
		if line != "" && line[0] != '#' {
			lines = append(lines, savedLine{number, line})
		}
	}
	if len(lines) == 0 {
		return nil, fault.New(fault.Usage, "it holds no %s", member)
	}
	return lines, nil
}

func members(documents, name string) (string, error) {
	var values strings.Builder
	for decoder := json.NewDecoder(strings.NewReader(documents)); ; {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return values.String(), nil
		}
		value, ok := document[name].(string)
		if err != nil || !ok {
			return "", fault.New(fault.Usage, "it is not JSON in which each document has a %q", name)
		}
		values.WriteString(value + "\n")
	}
}

// ReadKeys reads public keys, each in signed-note form or as PEM.
func ReadKeys(in io.Reader) ([]Key, error) {
	lines, err := readSaved(in, "key")
	if err != nil {
		return nil, err
	}
	var keys []Key
	for len(lines) > 0 {
		var key Key
		first, taken := lines[0], 1
		switch {
		case strings.Contains(first.text, "PRIVATE"):
			err = errors.New("it is a secret key, which should never leave its broker")
		case strings.HasPrefix(first.text, "-----BEGIN"):
			key, taken, err = readPEM(lines)
		default:
			key, err = ParseKey(first.text)
		}
		if err != nil {
			return nil, fault.New(fault.Usage, "line %d: %w", first.number, err)
		}
		keys, lines = append(keys, key), lines[taken:]
	}
	return keys, nil
}

func readPEM(lines []savedLine) (key Key, taken int, err error) {
	var encoded []byte
	for _, line := range lines {
		encoded, taken = append(append(encoded, line.text...), '\n'), taken+1
		if strings.HasPrefix(line.text, "-----END") {
			break
		}
	}
	block, _ := pem.Decode(encoded)
	if block == nil {
		return Key{}, 0, errors.New("the PEM block is damaged, or has lost its line breaks")
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
	public, ok := parsed.(ed25519.PublicKey)
	if !ok {
		return Key{}, 0, errors.New("the PEM block is not an Ed25519 public key")
	}
	return Key{public: public}, taken, nil
}

// ReadCheckpoints reads checkpoints that follow one another.
func ReadCheckpoints(in io.Reader) ([]Checkpoint, error) {
	lines, err := readSaved(in, "checkpoint")
	if err != nil {
		return nil, err
	}
	var checkpoints []Checkpoint
	for len(lines) > 0 {
		first := lines[0].number
		take := func(signatures bool) string {
			var part strings.Builder
			for ; len(lines) > 0 && strings.HasPrefix(lines[0].text, signatureLine) == signatures; lines = lines[1:] {
				part.WriteString(lines[0].text + "\n")
			}
			return part.String()
		}
		checkpoint, err := ParseCheckpoint(take(false) + "\n" + take(true))
		if err != nil {
			return nil, fault.New(fault.Usage, "the checkpoint at line %d: %w", first, err)
		}
		checkpoints = append(checkpoints, checkpoint)
	}
	return checkpoints, nil
}
