package binder

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/canonical"
	"github.com/capbroker/capbroker/workload"
)

// Digest identifies what would run, and with what authority. It leaves out how
// and when the content was found, so the same content always has the same one.
func (b *Binding) Digest() (digest.Digest, error) {
	encoded, err := canonical.Marshal(map[string]any{
		"binderId": b.BinderID, "substrate": b.Substrate, "immutableArtifact": b.ImmutableArtifact,
		"authority": b.Authority, "materials": b.Materials, "workload": b.Workload,
	})
	return digest.FromBytes(encoded), err
}

// Validate reports every way in which b breaks the contract, as a
// fault.InvalidBinding.
func (b *Binding) Validate() error {
	var problems []string
	for _, err := range slices.Concat(b.checkIdentity(), b.checkAuthority(), checkWorkload(b.Workload)) {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fault.New(fault.InvalidBinding, "binder %s gave a bad binding: %s", b.BinderID, strings.Join(problems, "; ")).
		WithHint("report this to the binder's author")
}

func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (b *Binding) checkIdentity() []error {
	var errs []error
	var artifacts, listed []digest.Digest
	roles := []workload.Role{workload.Artifact, workload.Dependency, workload.Runtime, workload.Source, workload.Support}
	for _, m := range b.Materials {
		errs = append(errs,
			require(m.Digest.Validate() == nil && m.Digest.Algorithm() == digest.SHA256, "material %q has no SHA-256 digest", m.PURL),
			require(strings.HasPrefix(m.PURL, "pkg:"), "material %q is not a package URL", m.PURL),
			require(slices.Contains(roles, m.Role), "material %q has the unknown role %q", m.PURL, m.Role))
		if m.Role == workload.Artifact {
			artifacts = append(artifacts, m.Digest)
		}
		if m.Role != workload.Source {
			listed = append(listed, m.Digest)
		}
	}
	named := b.Workload.Digests()
	for _, d := range named {
		errs = append(errs, require(slices.Contains(listed, d), "the workload runs %s, which is not among the materials", d))
	}
	if len(artifacts) != 1 {
		return append(errs, fmt.Errorf("%d materials are the artifact, and exactly one must be", len(artifacts)))
	}
	return append(errs,
		require(strings.HasSuffix(b.ImmutableArtifact, "@"+artifacts[0].String()),
			"the artifact %q is not pinned by its digest %s", b.ImmutableArtifact, artifacts[0]),
		require(slices.Contains(named, artifacts[0]), "the workload does not run the artifact"),
		require(len(b.Evidence) > 0 && !slices.Contains(b.Evidence, ""), "evidence is missing or blank"))
}

func (b *Binding) checkAuthority() []error {
	effects := b.Authority.Effects
	errs := []error{require(b.Authority.Complete || slices.Contains(effects, authority.Opaque),
		"incomplete authority must carry %s", authority.Opaque)}
	for i, effect := range effects {
		errs = append(errs,
			require(effect.Valid(), "%q is not an effect", effect),
			require(slices.Index(effects, effect) == i, "the effect %s is listed twice", effect))
	}
	return errs
}

func checkWorkload(w workload.Workload) []error {
	errs := []error{require(w.Convention == workload.Command || w.Convention == workload.Call, "unknown convention %q", w.Convention)}
	switch w.Kind {
	case workload.Linux:
		errs = append(errs, require(w.Module == "", "a Linux workload has no module"))
	case workload.WASI, workload.Builtin:
		errs = append(errs, require(w.Module != "" && w.Image == "" && len(w.Layers) == 0, "a %s workload is one module", w.Kind))
	default:
		errs = append(errs, fmt.Errorf("unknown workload kind %q", w.Kind))
	}
	for _, layer := range w.Layers {
		errs = append(errs, checkLayer(layer))
	}
	texts := slices.Concat(w.Entrypoint, w.DefaultArgs, w.Env, w.Volumes, []string{w.WorkDir, w.User})
	return append(errs, require(!strings.Contains(strings.Join(texts, ""), "\x00"), "the workload holds a NUL"))
}

func checkLayer(layer workload.Layer) error {
	switch layer.Format {
	case workload.Tar:
		return nil
	case workload.Wheel:
		return require(path.IsAbs(layer.Prefix) && path.Clean(layer.Prefix) == layer.Prefix &&
			layer.Python != "" && !strings.Contains(layer.Python, "/"), "wheel %s needs a clean prefix and a Python version", layer.Digest)
	}
	return errors.New("unknown layer format " + string(layer.Format))
}
