package conformance

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/workload"
)

// conductRules come last, as they judge all that the binder did for the others.
func (s *binderSuite) conductRules() []rule {
	return []rule{
		{"bind.inert", "Binding runs no code of the artifact.",
			"Read the artifact as data. Never import, install or start it, on the host or in a helper.", s.checkInert},
		{"bind.discreet", "No credential is in a binding, an error, a receipt or a support layer.",
			"Take logins and tokens out of URLs and messages, and keep configuration files out of layers.", s.checkDiscreet},
	}
}

func (s *binderSuite) checkInert(v *verdict) {
	first := s.sample(v)
	// Listing symbols is where loading the artifact is most tempting.
	s.mined()
	v.require(s.Ran == nil || !s.Ran(), "the artifact ran outside a sandbox")
	artifact, w := artifactOf(first.Binding), first.Workload
	s.helpers.mu.Lock()
	helpers := slices.Clone(s.helpers.all)
	s.helpers.mu.Unlock()
	for _, helper := range helpers {
		if !slices.Contains(helper.Digests(), artifact) {
			continue
		}
		argv, own := slices.Concat(helper.Entrypoint, helper.DefaultArgs), slices.Concat(w.Entrypoint, w.DefaultArgs)
		said := strings.TrimSpace(string(helper.stdout.bytes()))
		v.require(cmp.Or(helper.Module, helper.Image) != artifact, "a helper is the artifact itself")
		v.require(len(own) == 0 || !slices.Equal(argv[:min(len(argv), len(own))], own), "a helper runs the workload's own command, %q", own)
		v.require(said == "" || said != s.called().output, "the helper %.80q printed what the artifact does", argv)
	}
	if s.Ran == nil {
		v.notef("only the helpers that it asked the broker for were watched, and not what it may start itself")
	}
}

func (s *binderSuite) checkDiscreet(v *verdict) {
	s.first()
	s.leaks.mu.Lock()
	watching := s.leaks.redact != nil
	s.leaks.mu.Unlock()
	if !watching {
		v.settle(NotApplicable, "it was given no credential")
	}
	b := s.claimed(v)
	for _, material := range b.Materials {
		// An artifact is another's work, and a binder could not take a secret out of it.
		if material.Role == workload.Support {
			s.searchSupport(v, material, b.Workload.Layers)
		}
	}
	s.bind(s.main, s.missing(), nil)
	s.leaks.mu.Lock()
	found := s.leaks.found
	s.leaks.mu.Unlock()
	v.require(found == "", "a credential is in %s", found)
}

// searchSupport also unpacks a layer, as it may be compressed.
func (s *binderSuite) searchSupport(v *verdict, material workload.Material, layers []workload.Layer) {
	search := func(file io.ReadCloser, err error) {
		if err == nil {
			content, _ := io.ReadAll(io.LimitReader(file, 64<<20))
			s.leaks.look("the stored "+material.PURL, content)
			_ = file.Close()
		}
	}
	m, _ := s.main()
	search(m.store.Open(material.Digest))
	i := slices.IndexFunc(layers, func(layer workload.Layer) bool { return layer.Digest == material.Digest })
	if i < 0 {
		return
	}
	tree, err := rootfs.Build(s.ctx, m.store, workload.Workload{Kind: workload.Linux, Layers: layers[i : i+1]})
	v.needs("a support layer could not be unpacked", err)
	defer tree.Close()
	files := os.DirFS(tree.Dir)
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			search(files.Open(name))
		}
		return nil
	})
}
