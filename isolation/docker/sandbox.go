package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/container"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/image"
)

// removeWithin is how long a finished container gets to go by itself.
const removeWithin = 10 * time.Second

// sandbox is one job's container.
type sandbox struct {
	backend *Backend
	job     *isolation.Job
	engine  *engine
	grants  *grants
	layout  *guest.Layout
	gate    gate

	spec     *spec
	id       string
	kept     api.InspectResponse
	attached *attachment
	// healthy says that the init was heard to the end, and so exits by itself.
	healthy bool
}

// start leaves the init waiting for orders.
func (s *sandbox) start(ctx context.Context) (err error) {
	b := s.backend
	if s.engine, err = b.connected(ctx); err != nil {
		return err
	}
	if s.layout, err = guest.NewLayout(s.job); err != nil {
		return err
	}
	if s.grants, err = s.engine.openGrants(ctx, s.job.Mounts, b.runtime); err != nil {
		return err
	}
	folder := b.store.CacheDir("docker")
	if s.gate, err = openGate(folder, filelock.Shared); err != nil {
		return err
	}
	defer s.gate.Close()
	if err := s.loadAndCreate(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if s.kept, err = s.engine.ContainerInspect(ctx, s.id); err != nil {
		return s.engine.failed("describe the container", err)
	}
	if err := s.spec.check(s.kept); err != nil {
		return err
	}
	if s.attached, err = s.engine.attach(ctx, s.id); err != nil {
		return err
	}
	if err := s.engine.ContainerStart(ctx, s.id, api.StartOptions{}); err != nil {
		return s.engine.failed("start the container", err)
	}
	_ = s.gate.Close()
	now, _ := time.Parse(time.RFC3339Nano, s.kept.Created)
	b.swept.Do(func() { b.tidying.Go(func() { s.engine.sweep(folder, now) }) })
	return nil
}

// loadAndCreate asks for the engine's architecture, which is slow, only if the
// engine lacks the image that the job's own suggests.
func (s *sandbox) loadAndCreate(ctx context.Context) error {
	_, platform, _ := strings.Cut(s.job.Workload.Platform, "/")
	arch, _, _ := strings.Cut(platform, "/")
	img, err := image.Of(ctx, s.backend.store, s.job, cmp.Or(arch, runtime.GOARCH))
	if err != nil {
		return err
	}
	if err := s.create(ctx, img); !cerrdefs.IsNotFound(err) {
		return err
	}
	if arch, err = s.engine.architecture(ctx); err != nil {
		return err
	}
	if img, err = image.Of(ctx, s.backend.store, s.job, arch); err != nil {
		return err
	}
	for again := true; ; {
		_, err, _ = s.backend.loads.Do(string(img.Config), func() (any, error) {
			// Noted first, as the engine may finish a load that was given up.
			s.backend.noteImage(s.engine.endpoint, img, s.job.Root)
			return nil, s.engine.load(ctx, img)
		})
		if err == nil {
			err = s.create(ctx, img)
		}
		// Neither another call's cancellation nor another home's collection is a reason to fail.
		if again && cerrdefs.IsNotFound(err) {
			again = false
		} else if ctx.Err() != nil || !errors.Is(err, context.Canceled) {
			return err
		}
	}
}

func (s *sandbox) create(ctx context.Context, img *image.Image) (err error) {
	// It is not cancelled, since then nobody would know the container's id.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerWithin)
	defer cancel()
	s.spec = newSpec(s.job, s.layout, *cmp.Or(s.grants.as, &user{img.UID, img.GID}), s.backend.runtime)
	s.spec.config.Labels = map[string]string{homeLabel: s.gate.name}
	if isNested(s.layout.Grants) {
		if err := s.spec.hideInit(img, s.backend.store.CacheDir("docker")); err != nil {
			return err
		}
	}
	if s.backend.weaken != nil {
		s.backend.weaken(s.spec)
	}
	for _, id := range imageIDs(img) {
		s.spec.config.Image = id
		var created api.CreateResponse
		if created, err = s.engine.ContainerCreate(ctx, &s.spec.config, &s.spec.host, nil, nil, ""); err == nil {
			s.id = created.ID
			return nil
		}
		if !cerrdefs.IsNotFound(err) {
			break
		}
	}
	if _, path, absent := strings.Cut(err.Error(), "bind source path does not exist: "); absent {
		return cannotMount(path, "the engine does not see it").WithHint("%s", shareHint)
	}
	return s.engine.failed("make the container", err)
}

// explainLoss asks the engine why the init stopped answering.
func (s *sandbox) explainLoss(result isolation.Result, lost error) (isolation.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), removeWithin)
	defer cancel()
	// The container may be gone by now, but its events are kept.
	since, _ := time.Parse(time.RFC3339Nano, s.kept.Created)
	history, failed := s.engine.Events(ctx, events.ListOptions{Since: fmt.Sprint(since.Unix()), Filters: filters.NewArgs(filters.Arg("container", s.id))})
	for over := false; !over; {
		select {
		case <-failed:
			over = true
		case event := <-history:
			if event.Action == events.ActionOOM && result.Controls != nil && !errors.Is(lost, isolation.ErrNotStarted) {
				result.Ending, result.ExitCode = isolation.OutOfMemory, container.Killed
				return result, nil
			}
			if over = event.Action == events.ActionDie; over {
				lost = fmt.Errorf("%w: it ended with status %s", lost, event.Actor.Attributes["exitCode"])
			}
		}
	}
	<-s.attached.done
	if said := strings.TrimSpace(s.attached.complaint.String()); said != "" {
		lost = fmt.Errorf("%w: %q", lost, said)
	}
	return result, fault.New(fault.Backend, "%w", lost).WithHint("see whether the container was killed, or the engine restarted")
}

// release sees to it that the container goes. Only one that may still run is waited for.
func (s *sandbox) release() {
	if s.attached != nil {
		_ = s.attached.Close()
	}
	switch {
	case s.healthy:
		s.backend.tidying.Go(func() {
			if !s.awaitRemoval() {
				s.remove()
			}
		})
	case s.id != "":
		s.remove()
		s.backend.tidying.Go(func() { s.awaitRemoval() })
	}
}

func (s *sandbox) remove() {
	ctx, cancel := context.WithTimeout(context.Background(), removeWithin)
	defer cancel()
	_ = s.engine.ContainerRemove(ctx, s.id, api.RemoveOptions{Force: true, RemoveVolumes: true}) // a sweep gets what is left
}

func (s *sandbox) awaitRemoval() (removed bool) {
	ctx, cancel := context.WithTimeout(context.Background(), removeWithin)
	defer cancel()
	gone, failed := s.engine.ContainerWait(ctx, s.id, api.WaitConditionRemoved)
	select {
	case <-gone:
		return true
	case err := <-failed:
		return cerrdefs.IsNotFound(err)
	}
}
