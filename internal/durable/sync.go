package durable

import (
	"errors"
	"os"
)

// Sync writes a file's content, or a folder's names, to its disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
