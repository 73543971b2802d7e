package tomlfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

const mostBytes = 8 << 20

// Read decodes a file into value, and refuses keys that value has no place for.
// A missing file is an fs.ErrNotExist.
func Read(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, mostBytes+1))
	if err != nil {
		return err
	}
	if len(saved) > mostBytes {
		return fault.New(fault.TooLarge, "%s is over %d MiB", path, mostBytes>>20)
	}
	document, err := text.Decode(saved)
	if err == nil {
		err = toml.NewDecoder(bytes.NewReader(document)).DisallowUnknownFields().Decode(value)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fault.New(fault.Usage, "%s:%d: unknown key %s", path, line, strings.Join(unknown.Errors[0].Key(), ".")).WithHint("remove or correct it")
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		// Text copied from a web page has these, and the library would name only their first byte.
		if lines := strings.Split(string(document), "\n"); line <= len(lines) {
			if at := strings.IndexAny(lines[line-1], "\u00a0“”‘’"); at >= 0 {
				return fault.New(fault.Usage, "%s:%d: it is not TOML, and has the character %#U", path, line, []rune(lines[line-1][at:])[0]).
					WithHint("type plain spaces and straight quotes")
			}
		}
		return fault.New(fault.Usage, "%s:%d: %w", path, line, err).WithHint(`the file is TOML, with lines such as key = "text"`)
	}
	if err != nil {
		return fault.New(fault.Usage, "%s: %w", path, err)
	}
	return nil
}
