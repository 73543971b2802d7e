package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Server is a running cap serve.
type Server struct {
	URL string
	PID int
	// Stop drains it, and fails unless it then exits with status 0.
	Stop func() error
}

// StartServer runs a cap serve command on a free port of loopback. It logs to serve.log in its folder.
func StartServer(cmd *exec.Cmd) (*Server, error) {
	log, err := os.Create(filepath.Join(cmd.Dir, "serve.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Args, cmd.Stderr = append(cmd.Args, "--listen", "127.0.0.1:0"), log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &Server{PID: cmd.Process.Pid, Stop: func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		return cmd.Wait()
	}}
	var logged []byte
	for range 1000 {
		if logged, _ = os.ReadFile(log.Name()); json.Unmarshal(logged, server) == nil && server.URL != "" {
			return server, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, fmt.Errorf("cap serve did not start (%w): %s", server.Stop(), logged)
}
