package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// ownPURL starts the material that names a binder's program in its bindings.
const ownPURL = "pkg:generic/cap-binder/"

// check refuses what a binder in another process may not claim. The registry
// then validates the binding as it does any other.
func (s *session) check(b *binder.Binding) error {
	info := s.Info()
	switch {
	case b.BinderID != "" && b.BinderID != info.ID || b.Substrate != "" && b.Substrate != info.Substrate:
		return fmt.Errorf("it answered as %.80q of the substrate %.80q", b.BinderID, b.Substrate)
	case !strings.HasPrefix(b.ImmutableArtifact, info.Scheme+":") && !s.ownsPURL(b.ImmutableArtifact):
		return fmt.Errorf("the artifact %.200q is not a locator of its own", b.ImmutableArtifact)
	case len(b.Evidence) == 0:
		// The broker's own line must not stand in for it.
		return errors.New("evidence is missing")
	}
	if err := checkSize(b); err != nil {
		return err
	}
	for _, m := range b.Materials {
		if err := s.checkMaterial(m); err != nil {
			return err
		}
	}
	for _, m := range s.runtime {
		if b.Workload.Image != "" && m.Role == workload.Runtime && !slices.Contains(b.Materials, m) {
			return fmt.Errorf("its materials lack %s in the role of runtime", m.PURL)
		}
	}
	return s.checkWorkload(b.Workload, !s.req.Describe)
}

// checkSize bounds the broker's own work, which no timeout covers, and leaves room in a receipt.
func checkSize(b *binder.Binding) error {
	recorded, err := json.Marshal([]any{b.ImmutableArtifact, b.Authority, b.Evidence, b.Materials, b.Workload.Symbol})
	switch {
	case len(b.Materials) > mostMaterials:
		return fmt.Errorf("it lists over %d materials", mostMaterials)
	case len(b.Workload.Layers) > mostLayers:
		return fmt.Errorf("it lists over %d layers", mostLayers)
	case len(b.Authority.Effects) > mostEffects:
		return fmt.Errorf("it lists over %d effects", mostEffects)
	case len(recorded) > mostRecordedBytes:
		return fmt.Errorf("its materials, evidence and authority come to over %d MiB", mostRecordedBytes>>20)
	}
	return err
}

// namesABinder goes by what a reader of the package URL would decode.
func namesABinder(purl string) bool {
	decoded, err := url.PathUnescape(purl)
	return err != nil || strings.Contains(strings.ToLower(decoded), "cap-binder")
}

func (s *session) ownsPURL(purl string) bool {
	return slices.ContainsFunc(names(s.Info()), func(name string) bool { return strings.HasPrefix(purl, "pkg:"+name+"/") })
}

// checkMaterial keeps a binder from naming another's packages to policy, or to
// the record of who signed them.
func (s *session) checkMaterial(m workload.Material) error {
	switch {
	case slices.Contains(s.runtime, m):
	case m.Role == workload.Runtime:
		return fmt.Errorf("the runtime %.200q is not as the broker's bind gave it", m.PURL)
	case m.Role == workload.Support && strings.HasPrefix(m.PURL, "pkg:generic/") && !namesABinder(m.PURL):
	case !s.ownsPURL(m.PURL):
		return fmt.Errorf("the %.20s %.200q is not a package URL of its own, such as pkg:%s/NAME@VERSION", m.Role, m.PURL, s.Info().Scheme)
	}
	return nil
}

// checkWorkload lets a workload hold only what the binder has shown or was given.
// An image of its own making could name any stored layer.
func (s *session) checkWorkload(w workload.Workload, toRun bool) error {
	switch {
	case w.Kind != workload.Linux && w.Kind != workload.WASI:
		return fmt.Errorf("the workload's kind is %.80q, and not linux or wasi", w.Kind)
	case w.Image != "" && w.Image != s.image:
		return fmt.Errorf("the image %.80s is not the one that the broker's bind gave", w.Image)
	}
	w.Image = ""
	for _, d := range w.Digests() {
		if toRun && !s.owns(d) {
			return fmt.Errorf("it named %.80s but did not store it", d)
		}
	}
	return nil
}
