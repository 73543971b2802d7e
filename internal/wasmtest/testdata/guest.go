// Guest takes each argument as one step, with its words separated by "|", and
// prints a line for each: the result, "ok", or the error's number after "errno".
// It leaves out fmt, to be quick to compile.
package main

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	for _, step := range os.Args[1:] {
		verb, rest, _ := strings.Cut(step, "|")
		a, b, _ := strings.Cut(rest, "|")
		result, err := do(verb, a, b)
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			result = "errno " + strconv.Itoa(int(errno))
		} else if err != nil {
			result = err.Error()
		} else if result == "" {
			result = "ok"
		}
		os.Stdout.WriteString(result + "\n")
	}
}

var hoard [][]byte

func do(verb, a, b string) (string, error) {
	n, _ := strconv.Atoi(a)
	switch verb {
	case "echo":
		return a, nil
	case "warn":
		_, err := os.Stderr.WriteString(a)
		return "", err
	case "name":
		return os.Args[0], nil
	case "env":
		return "[" + strings.Join(os.Environ(), " ") + "]", nil
	case "exit":
		os.Exit(n)
	case "cat":
		buffer := make([]byte, 256<<10)
		for {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				os.Exit(0)
			}
			os.Stdout.Write(buffer[:n])
		}
	case "spin":
		for {
		}
	case "sleep":
		time.Sleep(time.Duration(n) * time.Millisecond)
		return "", nil
	case "now":
		return strconv.FormatInt(time.Now().UnixMilli(), 10), nil
	case "random":
		random := make([]byte, 16)
		err := syscall.RandomGet(random)
		return strconv.Quote(string(random)), err
	case "hoard":
		for range n {
			hoard = append(hoard, make([]byte, 1<<20))
		}
		return "", nil
	case "mix":
		x := uint64(1)
		for range n {
			x ^= x << 13
			x ^= x >> 7
			x ^= x << 17
		}
		return strconv.FormatUint(x, 10), nil
	case "churn":
		for range n {
			os.Stat(b)
		}
		return "", nil
	case "descriptors":
		var open []string
		for fd := range 64 {
			if syscall.Fstat(fd, new(syscall.Stat_t)) == nil {
				open = append(open, strconv.Itoa(fd))
			}
		}
		return strings.Join(open, " "), nil
	}
	return onFiles(verb, a, b)
}

func onFiles(verb, a, b string) (string, error) {
	switch verb {
	case "read":
		content, err := os.ReadFile(a)
		return string(content), err
	case "write":
		return "", os.WriteFile(a, []byte(b), 0o777|os.ModeSetuid|os.ModeSetgid)
	case "list":
		entries, err := os.ReadDir(a)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, " "), err
	case "size":
		info, err := os.Stat(a)
		if err != nil {
			return "", err
		}
		return strconv.FormatInt(info.Size(), 10), nil
	case "mkdir":
		return "", os.MkdirAll(a, 0o777)
	case "rmdir":
		return "", syscall.Rmdir(a)
	case "unlink":
		return "", syscall.Unlink(a)
	case "rename":
		return "", syscall.Rename(a, b)
	case "link":
		return "", os.Link(a, b)
	case "symlink":
		return "", os.Symlink(a, b)
	case "readlink":
		return os.Readlink(a)
	case "touch":
		return "", os.Chtimes(a, time.Unix(1e9, 0), time.Unix(1e9, 0))
	}
	return onOpenFile(verb, a, b)
}

func onOpenFile(verb, name, text string) (string, error) {
	flags := map[string]int{
		"creat":    os.O_RDONLY | os.O_CREATE,
		"trunc":    os.O_RDONLY | os.O_TRUNC,
		"excl":     os.O_WRONLY | os.O_CREATE | os.O_EXCL,
		"append":   os.O_WRONLY | os.O_APPEND,
		"patch":    os.O_RDWR,
		"nofollow": syscall.O_NOFOLLOW,
	}
	file, err := os.OpenFile(name, flags[verb], 0o666)
	if err != nil {
		return "", err
	}
	defer file.Close()
	switch verb {
	case "append":
		_, err = file.WriteString(text)
	case "patch": // overwrite from byte 1, cut what follows, and read the text back
		back := make([]byte, len(text))
		_, seekErr := file.Seek(1, io.SeekStart)
		_, writeErr := file.WriteString(text)
		_, readErr := file.ReadAt(back, 1)
		return string(back), errors.Join(seekErr, writeErr, readErr, file.Truncate(int64(1+len(text))), file.Sync())
	case "shrink":
		err = file.Truncate(0)
	}
	return "", err
}
