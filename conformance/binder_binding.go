package conformance

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/workload"
)

// bindingRules look at the sample's first binding.
func (s *binderSuite) bindingRules() []rule {
	return []rule{
		{"info.names", "The binder has an id, a substrate and a scheme, which do not change.",
			"Return the same Info each time, with the scheme in lower case and without its colon.", s.checkInfo},
		{"bind.returns", "Binding ends in time, without a crash.",
			"Bound each wait, and flush each message. If it is only slow, raise the timeout.", s.checkReturns},
		{"bind.bounded", "What the binder says is well formed and within the limits.",
			"Keep a binding under 16 MiB. A program writes only the protocol to stdout, and all else to stderr.", s.checkBounded},
		{"bind.sample", "The sample binds.",
			"Mend the cause that the error names. A program has only the hosts and files that it is granted.", s.checkBinds},
		{"binding.identity", "A binding claims no other binder's name, and no other locator.",
			"Leave binderId, substrate and locator empty, and start immutableArtifact with the binder's own scheme.", s.checkIdentity},
		{"binding.evidence", "A binding says what was checked.",
			"Give a line of evidence for each thing that was verified.", s.checkEvidence},
		{"binding.valid", "A registry accepts the binding.",
			"Mend each fault that is listed.", s.checkValid},
		{"artifact.pinned", "The artifact is named by its digest, and by no tag or host path.",
			"End immutableArtifact with @ and the digest of the one material whose role is artifact.", s.checkPinned},
		{"artifact.stored", "Each digest is that of stored bytes, which are what the workload says they are.",
			"Put the content, and use the digest that put returns.", s.checkStored},
		{"artifact.materials", "The materials are exactly what the workload holds.",
			"List each digest of the workload as a material, and put the artifact and each dependency in the workload.", s.checkMaterials},
		{"authority.opaque", "Incomplete authority carries the opaque effect.",
			"Add " + string(authority.Opaque) + " to the effects, as authority.Unknown does.", s.checkOpaque},
		{"authority.complete", "Authority is called complete only where the broker can prove it.",
			"Call it incomplete and opaque, unless it is a WASM module and every effect of its imports is listed.", s.checkComplete},
	}
}

func takes(info binder.Info, locator string) bool {
	return strings.HasPrefix(locator, info.Scheme+":") || slices.ContainsFunc(append([]string{info.Scheme}, info.PURLTypes...), func(kind string) bool {
		return strings.HasPrefix(locator, "pkg:"+kind+"/")
	})
}

func (s *binderSuite) checkInfo(v *verdict) {
	info := s.subject.Info()
	v.require(info.ID != "" && info.Substrate != "" && info.Scheme != "", "it says %+v", info)
	v.require(info.Scheme == strings.ToLower(info.Scheme) && !strings.ContainsAny(info.Scheme, ":/ "), "no locator can have the scheme %q", info.Scheme)
	v.require(takes(info, s.Locator), "its scheme is %q, so it would never be given %q", info.Scheme, binder.Redact(s.Locator))
	s.first()
	again := s.subject.Info()
	v.require(encoded(info) == encoded(again), "it said %+v, and later %+v", info, again)
}

func encoded(value any) string {
	text, _ := json.Marshal(value) // bind.bounded refuses what has no JSON form
	return string(text)
}

func (s *binderSuite) checkReturns(v *verdict) {
	first := v.asked(s.first())
	v.require(!errors.Is(first.err, errHung) && !errors.Is(first.err, errPanicked), "%v", first.err)
	v.require(!first.heard.silent, "the program ended with no answer: %v", first.err)
}

func (s *binderSuite) checkBounded(v *verdict) {
	first := v.asked(s.first())
	v.require(first.heard.malformed == nil, "%v", first.heard.malformed)
	v.require(!fault.Is(first.err, fault.TooLarge), "%v", first.err)
	text, err := json.Marshal(s.claimed(v))
	v.require(err == nil, "the binding has no JSON form: %v", err)
	v.require(len(text) <= binderwire.MostLineBytes, "the binding is %d bytes of JSON", len(text))
}

func (s *binderSuite) checkBinds(v *verdict) {
	if first := v.asked(s.first()); first.err != nil || first.Binding == nil {
		v.settle(Failed, "%s", explain(first.problem()))
	}
}

func (s *binderSuite) checkIdentity(v *verdict) {
	b, info := s.claimed(v), s.subject.Info()
	v.require(b.BinderID == "" || b.BinderID == info.ID, "it is %s, and the binding says %q", info.ID, b.BinderID)
	v.require(b.Substrate == "" || b.Substrate == info.Substrate, "its substrate is %s, and the binding says %q", info.Substrate, b.Substrate)
	v.require(slices.Contains([]string{"", s.Locator, binder.Redact(s.Locator)}, b.Locator), "the binding is of %q", b.Locator)
	v.require(takes(info, b.ImmutableArtifact), "the artifact %q is not a locator of its own", b.ImmutableArtifact)
}

func (s *binderSuite) checkEvidence(v *verdict) {
	evidence := s.claimed(v).Evidence
	v.require(len(evidence) > 0, "there is none")
	v.require(!slices.ContainsFunc(evidence, func(line string) bool { return strings.TrimSpace(line) == "" }), "a line of it is blank")
}

func (s *binderSuite) checkValid(v *verdict) {
	s.claimed(v)
	v.gave("it is refused", s.first())
}

// artifactOf is empty unless exactly one material is the artifact.
func artifactOf(b *binder.Binding) digest.Digest {
	artifacts := slices.DeleteFunc(slices.Clone(b.Materials), func(m workload.Material) bool { return m.Role != workload.Artifact })
	if len(artifacts) != 1 {
		return ""
	}
	return artifacts[0].Digest
}

func (s *binderSuite) checkPinned(v *verdict) {
	b := s.claimed(v)
	artifact := artifactOf(b)
	v.require(artifact.Validate() == nil, "there is not exactly one artifact with a digest among the materials")
	v.require(strings.HasSuffix(b.ImmutableArtifact, "@"+artifact.String()), "%q does not end in @%s", b.ImmutableArtifact, artifact)
	here, _ := os.Getwd()
	for _, folder := range []string{here, os.TempDir()} {
		for _, mark := range []string{":", "=", "://"} {
			v.require(len(folder) < 2 || !strings.Contains(b.ImmutableArtifact+encoded(b.Materials), mark+folder+"/"),
				"the artifact or a material names a path in %s, so the same bytes elsewhere would need another approval", folder)
		}
	}
}

func (s *binderSuite) checkStored(v *verdict) {
	b := s.claimed(v)
	m, _ := s.main()
	w := b.Workload
	for _, source := range b.Materials {
		// The protocol has a program show every source, though none runs.
		v.require(!s.launched || source.Role != workload.Source || m.store.Has(source.Digest), "the source %s was not stored", source.PURL)
	}
	for _, d := range w.Digests() {
		v.require(m.store.Has(d), "no bytes with the digest %.80s were stored", d)
	}
	switch w.Kind {
	case workload.Linux:
		tree, err := rootfs.Build(s.ctx, m.store, w)
		v.needs("the suite was stopped", s.ctx.Err())
		v.require(err == nil, "the stored bytes make no root: %v", err)
		_ = tree.Close()
	case workload.WASI:
		module, err := m.store.Open(w.Module)
		v.require(err == nil, "%v", err)
		defer module.Close()
		_, err = wasmfile.Read(module)
		v.require(err == nil, "the stored bytes are no module: %v", err)
	}
}

func (s *binderSuite) checkMaterials(v *verdict) {
	b := s.claimed(v)
	held := b.Workload.Digests()
	for _, m := range b.Materials {
		v.require(m.Role == workload.Source || m.Role == workload.Support || slices.Contains(held, m.Digest), "the workload does not hold the %s %s", m.Role, m.PURL)
	}
	for _, d := range held {
		v.require(slices.ContainsFunc(b.Materials, func(m workload.Material) bool { return m.Digest == d && m.Role != workload.Source }),
			"the workload holds %s, which is not among the materials", d)
	}
}

func (s *binderSuite) checkOpaque(v *verdict) {
	claim := s.claimed(v).Authority
	v.require(claim.Complete || slices.Contains(claim.Effects, authority.Opaque), "it is incomplete, and its effects are %q", claim.Effects)
}

func (s *binderSuite) checkComplete(v *verdict) {
	if s.claimed(v).Authority.IsOpaque() {
		return
	}
	open, req := s.replaying(s.sample(v).Binding)
	m, err := open()
	v.needs("a registry", err)
	accepted, err := m.Bind(s.ctx, req)
	v.needs("the registry refused the binding", err)
	if accepted.Authority.IsOpaque() && s.Trusted {
		v.settle(Waived, "the broker cannot prove it, and policy is to trust the binder")
	}
	v.require(!accepted.Authority.IsOpaque(), "the broker cannot prove it, so it would call the artifact opaque and say so in each receipt")
}
