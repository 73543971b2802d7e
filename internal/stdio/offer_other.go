//go:build !linux

package stdio

import (
	"errors"
	"os"
)

func (*Pipes) offer(FileReader, *os.File) (more bool) { return true }

func resize(*os.File, int) error { return errors.ErrUnsupported }

// Peek gives nothing, since only Linux can read a pipe without emptying it.
func Peek(*os.File) []byte { return nil }
