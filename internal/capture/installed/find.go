package installed

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/capbroker/capbroker/internal/capture"
)

//go:embed layout.py
var layoutScript string

// Python is where the parts of an installation are on the host.
type Python struct {
	name       string // as "python3.13t"
	executable string
	library    string
	extensions string
	libName    string // "lib" or "lib64"
}

// Find asks the configured interpreter, or python3 on PATH, for the real
// installation behind it. An error says why it is of no use.
func Find(ctx context.Context, python string) (*Python, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("this machine does not run Linux")
	}
	found, err := candidates(python)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("there is no python3 on PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// With -I -S, nothing that was installed into the interpreter runs.
	ask := exec.CommandContext(ctx, found[0], "-I", "-S", "-B", "-c", layoutScript)
	ask.Env = append(os.Environ(), "PATH="+capture.SearchPath("PATH"), "LD_LIBRARY_PATH="+capture.SearchPath("LD_LIBRARY_PATH"))
	ask.WaitDelay = time.Second
	var complaint bytes.Buffer
	ask.Stderr = &complaint
	answer, err := ask.Output()
	fields := strings.Split(string(answer), "\x00")
	if err != nil || len(fields) != 6 {
		reason, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n")
		return nil, fmt.Errorf("%s is not a working CPython 3.9 or later: %s", found[0], cmp.Or(reason, "it gave no answer"))
	}
	return &Python{name: fields[0], executable: fields[1], library: fields[2], extensions: fields[3], libName: fields[4]}, nil
}
