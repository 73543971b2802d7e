package registry

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/egress"
	"github.com/capbroker/capbroker/workload"
)

// Launcher runs binders' own programs, with grants that pass the same floor as a call's.
func (r *Registry) Launcher() binder.Launcher { return launcher{r.store, r} }

type launcher struct {
	binder.Content
	registry *Registry
}

func (l launcher) Admit(asked authority.Grants) (authority.Grants, error) {
	grants, errs := resolveGrants(asked, workload.Linux, l.registry.config.Home)
	return grants, cmp.Or(errs...)
}

func (l launcher) Launch(ctx context.Context, process binder.Process, stdin io.Reader, stdout io.Writer) (exit binder.Exit, err error) {
	grants, err := l.Admit(process.Grants)
	if err != nil {
		return exit, err
	}
	if err := checkUnmoved(process.Grants, grants); err != nil {
		return exit, fault.From(err).WithHint("if that is meant, add the binder again")
	}
	way := egress.Config{MoreRoots: []byte(process.Roots), Upstream: http.ProxyFromEnvironment}
	if process.Proxy != "" {
		way.Upstream = func(*http.Request) (*url.URL, error) { return url.Parse(process.Proxy) }
	}
	return l.registry.runOwn(ctx, process.Workload, grants, process.Limits, way, stdin, stdout)
}

// runOwn runs a binder's own code, which needs no approval and leaves no receipt.
func (r *Registry) runOwn(ctx context.Context, w workload.Workload, grants authority.Grants, limits authority.Limits,
	way egress.Config, stdin io.Reader, stdout io.Writer,
) (exit binder.Exit, err error) {
	backend, err := r.backendFor(ctx, w.Kind, "")
	if err != nil {
		return exit, err
	}
	files, err := r.open(ctx, w)
	if err != nil {
		return exit, err
	}
	defer files.close()
	job := newJob(w, files, nil, grants, limits.WithDefaults())
	access, err := openAccess(grants, way, job)
	if err != nil {
		return exit, err
	}
	var stderr tail
	redacted := access.redactor.Writer(&stderr)
	job.Stdin, job.Stdout, job.Stderr, job.Admit = stdin, stdout, redacted, ctx.Err
	result, err := backend.Run(ctx, job)
	_ = redacted.Close()
	exit = binder.Exit{Ending: string(result.Ending), Status: result.ExitCode, Stderr: strings.TrimSpace(string(stderr)), Redact: access.redactor.String}
	if access.proxy != nil {
		exit.Hosts, _ = access.proxy.Contacts()
	}
	return exit, err
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2000
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
