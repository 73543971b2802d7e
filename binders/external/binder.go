package external

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/workload"
)

// Options connect a Binder to its registry.
type Options struct {
	Launcher binder.Launcher
	// Kept, if set, has the captured files for when the launcher's are collected.
	Kept binder.Content
	// Vet, if set, is asked about a registered image before every call, even one whose
	// binding is cached. It fails if the actor may not bind it, and gives its stamp's key.
	Vet func(binder.Request) (string, error)
}

// Binder is a binder.MetabolicBinder, Stamper, Sourcer, Miner, Attester and Pinned.
type Binder struct {
	registration Registration
	options      Options
	// namespace starts the keys of all that this registration remembers.
	namespace string
}

// New makes a binder of a registration. It touches nothing.
func New(registration Registration, options Options) *Binder {
	return &Binder{registration, options, "external " + digestOf(registration).String() + " "}
}

// Info is what the binder said when it was captured.
func (b *Binder) Info() binder.Info { return b.registration.Info }

// Digest is that of its program.
func (b *Binder) Digest() digest.Digest { return b.registration.Digest }

// Source is never the binder's to say. The name keeps its scheme, so no rule about
// another binder's package matches it. Only a binder that holds no file and no
// credential counts as an index, which the default policy opens to every actor.
func (b *Binder) Source(req binder.Request) (workload.Origin, error) {
	origin := workload.Origin{Kind: workload.FromIndex, Name: binder.Redact(req.Locator)}
	if grants := b.registration.Grants; len(grants.Mounts)+len(grants.Secrets) > 0 {
		origin.Kind = workload.FromBinder
	}
	return origin, nil
}

// Stamp covers the registration and the files that it mounts. It starts nothing.
func (b *Binder) Stamp(req binder.Request) (stamp binder.Stamp, err error) {
	stamp.Key = b.namespace
	for _, mount := range b.registration.Grants.Mounts {
		stamp.Key += stampTree(mount.Host).String()
	}
	if at := strings.LastIndex(req.Locator, "@"); at >= 0 {
		stamp.Immutable = digest.Digest(req.Locator[at+1:]).Validate() == nil
	}
	if runtime := cmp.Or(req.Runtime, b.registration.Runtime); runtime != "" && !b.captured(runtime) && b.options.Vet != nil {
		var key string
		key, err = b.options.Vet(binder.Request{Locator: runtime, Actor: req.Actor})
		stamp.Key += key
	}
	return stamp, err
}

// stampTree gives up on a large tree, where a change then waits for the next resolution.
func stampTree(root string) digest.Digest {
	const mostEntries = 1000
	stamp, seen := digest.SHA256.Digester(), 0
	_ = filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error {
		fmt.Fprintln(stamp.Hash(), name, filestamp.Of(name))
		if seen++; seen == mostEntries {
			return fs.SkipAll
		}
		return nil
	})
	return stamp.Digest()
}

// Bind starts the program, stores what it hands over, and checks what it claims.
func (b *Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	req.Runtime = cmp.Or(req.Runtime, b.registration.Runtime)
	s, program := &session{Binder: b, host: host, req: req}, b.registration.Program
	if req.Offline {
		program = program.offline()
	}
	binding := new(binder.Binding)
	exit, err := s.ask(ctx, program, binderwire.Bind, req, func(result json.RawMessage) error { return binderwire.Strict(result, binding) })
	if err != nil {
		return nil, err
	}
	if err := s.check(binding); err != nil {
		return nil, brokenBy(b.Info().ID, err)
	}
	if binding.Workload.Image != "" && req.Runtime != b.registration.Runtime && !binding.Authority.IsOpaque() {
		// Policy may trust the binder, which knows nothing of this image.
		binding.Authority.Complete, binding.Authority.Effects = false, append(binding.Authority.Effects, authority.Opaque)
		binding.Evidence = append(binding.Evidence, "the binder claimed complete authority, on a runtime that the caller chose")
	}
	own := workload.Material{Role: workload.Support, PURL: ownPURL + b.Info().ID + "@" + b.Digest().String(), Digest: b.Digest()}
	binding.Materials = append(binding.Materials, own)
	binding.Evidence = append(binding.Evidence, fmt.Sprintf("bound by %s (%s), which reached %s", b.Info().ID, b.Digest(), reached(exit)))
	return binding, nil
}

// Mines reports whether the program said that it lists symbols.
func (b *Binder) Mines() bool { return b.registration.Mines }

// Mine gives the program no network.
func (b *Binder) Mine(ctx context.Context, binding *binder.Binding, host binder.Host) (candidates []binder.Candidate, err error) {
	if !b.Mines() {
		return nil, fault.New(fault.Unsupported, "the binder %s lists no symbols", b.Info().ID).WithHint("`cap inspect` shows what would run")
	}
	s := &session{Binder: b, host: host, image: binding.Workload.Image}
	_, err = s.ask(ctx, b.registration.offline(), binderwire.Mine, binding, func(result json.RawMessage) error { return json.Unmarshal(result, &candidates) })
	return candidates, err
}

// AttestationSource is the registration.
func (b *Binder) AttestationSource(binder.Request) (string, error) { return b.namespace, nil }

// Attestations gives what the program reported when it bound the material.
func (b *Binder) Attestations(_ context.Context, _ binder.Request, subject binder.Subject) (found []workload.Attestation, err error) {
	reported, ok := b.options.Launcher.Recall(b.attestedKey(subject.Digest))
	switch {
	case ok:
		err = json.Unmarshal(reported, &found)
	case b.registration.Attests:
		err = fault.New(fault.Unavailable, "the binder %s did not report on it", b.Info().ID).WithHint("try again with --refresh")
	}
	return found, err
}

func (b *Binder) attestedKey(d digest.Digest) string { return b.namespace + "attested " + d.String() }
