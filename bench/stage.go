package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/capbroker/capbroker/e2e/lab"
)

// stage holds what the cases share. It makes each part when a case first asks for it.
type stage struct {
	ctx        context.Context
	dir, cap   string
	env        []string
	registry   *lab.Registry
	made       map[string]string
	closers    []func()
	warm, cold *site
	// err is the first failure to make a part. It is checked before anything is timed.
	err error
}

func newStage(ctx context.Context) (*stage, error) {
	dir, err := os.MkdirTemp("", "cap-bench")
	if err != nil {
		return nil, err
	}
	s := &stage{ctx: ctx, dir: dir, made: map[string]string{}}
	// Nothing else is inherited: a user's settings could slow either side.
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "DOCKER_HOST=" + os.Getenv("DOCKER_HOST"),
		"HOME=" + dir, "CAP_HOME=" + s.path("cap-home"), "UV_CACHE_DIR=" + s.path("uv-cache"),
	}
	s.cap = s.keep(lab.BuildCap(dir))
	if s.registry, err = lab.StartRegistry(s.folder("registry")); s.check(err) {
		s.closers = append(s.closers, s.registry.Stop)
	}
	if s.err != nil {
		s.close()
	}
	return s, s.err
}

func (s *stage) close() {
	for _, stop := range slices.Backward(s.closers) {
		stop()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		log.Print(err)
	}
}

func (s *stage) check(err error) (ok bool) {
	s.err = cmp.Or(s.err, err)
	return err == nil
}

func (s *stage) keep(value string, err error) string {
	s.check(err)
	return value
}

// once makes a part the first time that its name is asked for.
func (s *stage) once(name string, build func() (string, error)) string {
	if _, done := s.made[name]; !done && s.err == nil {
		if made := s.keep(build()); s.err == nil {
			s.made[name] = made
		}
	}
	return s.made[name]
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stage) folder(name string) string {
	return s.keep(s.path(name), os.MkdirAll(s.path(name), 0o755))
}

func (s *stage) file(name string, content []byte) string {
	return s.keep(s.path(name), os.WriteFile(s.path(name), content, 0o644))
}

func (s *stage) command(argv ...string) side {
	// The search of PATH is not timed.
	program := s.keep(exec.LookPath(argv[0]))
	return side{run: func() (string, error) {
		cmd := exec.CommandContext(s.ctx, program, argv[1:]...)
		cmd.Dir, cmd.Env = s.dir, s.env
		return lab.Output(cmd)
	}}
}

func (s *stage) module() string {
	return s.once("module", func() (string, error) { return lab.BuildModule(s.dir) })
}

func (s *stage) version() side {
	version := s.command(s.cap, "version")
	return version.printing(s.keep(version.run()))
}

// retire moves a folder out of use. It is deleted only at the end, because ext4
// is slow to make files just after many were deleted.
func (s *stage) retire(name string) error {
	// Nor does one run pay for the writes of the run before it.
	defer syscall.Sync()
	aside, err := os.MkdirTemp(s.dir, "retired")
	if err == nil {
		err = os.Rename(s.folder(name), filepath.Join(aside, name))
	}
	return err
}

func (s *stage) emptyHome() error    { return s.retire("cap-home") }
func (s *stage) emptyUVCache() error { return s.retire("uv-cache") }
