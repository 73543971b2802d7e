package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Actor is who asks.
type Actor struct {
	Name string
	// Local is true for the user who owns cap's home.
	Local bool
	// Role is that of the name's active token, if any. Only approve, audit and install rules see it.
	Role string `json:",omitempty"`
}

// BinaryScheme starts the locator of a program of this machine.
const BinaryScheme = "binary"

// Source is where a locator points.
type Source struct {
	workload.Origin
	Scheme string
}

// Call is what policy knows of a call. It has no payload.
type Call struct {
	Locator       string             `json:"locator"`
	Symbol        string             `json:"symbol"`
	Digest        digest.Digest      `json:"digest"`
	BindingDigest digest.Digest      `json:"bindingDigest"`
	Substrate     string             `json:"substrate"`
	Source        Source             `json:"source"`
	Effects       []authority.Effect `json:"effects"`
	Opaque        bool               `json:"opaque"`
	Limits        authority.Limits   `json:"limits"`

	// Backend is not known when a stored approval is given, so only run rules see it.
	Backend    string               `json:"backend"`
	Materials  []workload.Material  `json:"materials"`
	Provenance []observe.Provenance `json:"provenance"`
	// Grants has the names of variables, and no values.
	Grants authority.Grants `json:"grants"`

	// Unbound leaves open all that only binding tells, and Opaque too unless it
	// is set. The answers are then the best that any binding could get.
	Unbound bool `json:"unbound,omitempty"`
	// Project is the working folder of a call that a project's file wrote. Even
	// the local user then gets a file outside it only from a rule that names it.
	Project string `json:"project,omitempty"`
	// Reaches are files within the mounts. They need no permit of their own.
	Reaches []authority.Mount `json:"reaches,omitempty"`
}

// Approval is someone's approval of a call.
type Approval struct {
	Approver, Requester Actor
	Method              string
	// Seconds is how long a stored approval lasts.
	Seconds int64
}

// resource is one thing that rules are asked about.
type resource struct {
	kind, id string
	// what names it in a sentence.
	what       string
	attributes map[string]any
	// naming lists the attributes that say which one it is, if a caller that is
	// not local may have it only from a rule that names it.
	naming []string
	// unnamed, if set, is the floor's rule that holds the local user to that too.
	unnamed string
}

func (s Source) attributes() map[string]any {
	return map[string]any{"kind": string(s.Kind), "name": s.Name, "host": s.Host, "scheme": s.Scheme}
}

func (s Source) resource() resource {
	r := resource{kind: "Source", id: s.Name, what: fmt.Sprintf("binding %s (%s)", s.Name, s.Kind), attributes: s.attributes()}
	switch {
	case s.Scheme == BinaryScheme:
		// Only its id names it: a rule about the package jq must not allow the program.
		r.kind, r.what, r.naming, r.unnamed = binaryKind, theBinary+s.Name, []string{}, floorBinary
	case s.Kind == workload.FromBinder:
		r.naming = []string{"name", "scheme"}
	case s.Kind != workload.FromIndex:
		r.naming = []string{"name", "host"}
	}
	return r
}

func (c Call) artifact() resource {
	return resource{kind: "Artifact", id: c.Digest.String(), what: "running " + c.Locator}
}

func (c Call) mount(m authority.Mount) resource {
	what := "reading " + m.Host
	if m.Writable {
		what = "writing " + m.Host
	}
	attributes := map[string]any{"path": m.Host, "guest": m.Guest, "writable": m.Writable}
	return resource{"Mount", m.Host, what, attributes, []string{"path"}, c.floorOver(m.Host)}
}

func (c Call) floorOver(file string) string {
	if c.Project == "" || strings.HasPrefix(file+"/", c.Project+"/") {
		return ""
	}
	return floorOutside
}

func (c Call) grants() (all []resource) {
	for _, m := range c.Grants.Mounts {
		all = append(all, c.mount(m))
	}
	for _, d := range c.Grants.Net {
		// A host with no port stands for two, and a rule on either must see it.
		for _, port := range d.Ports() {
			all = append(all, resource{"Host", d.Host, fmt.Sprintf("reaching %s on port %d", d.Host, port), map[string]any{"name": d.Host, "port": int64(port)}, nil, ""})
		}
	}
	for _, name := range c.Grants.Variables() {
		all = append(all, resource{"Variable", name, "setting " + name, map[string]any{"name": name}, nil, ""})
	}
	for _, s := range c.Grants.Secrets {
		attributes := map[string]any{"name": s.Name, "source": s.Source, "host": s.Host.Host}
		secret := resource{"Secret", s.Source, "using the secret " + s.Source, attributes, []string{"source"}, ""}
		if file, ok := strings.CutPrefix(s.Source, "file:"); ok {
			secret.unnamed = c.floorOver(file)
		}
		all = append(all, secret)
	}
	return all
}

// provenanceOf needs the name too, or a binder could sign for a runtime by listing its digest.
func (c Call) provenanceOf(m workload.Material) observe.Provenance {
	for _, p := range c.Provenance {
		if p.Digest == m.Digest && p.PURL == m.PURL {
			return p
		}
	}
	return observe.Provenance{Status: observe.Absent}
}

// packages gives each material once for each of its signers, or once with none.
func (c Call) packages() (all [][]resource) {
	for _, m := range c.Materials {
		if m.Role == workload.Support || m.Role == workload.Source {
			continue
		}
		purl, _ := packageurl.FromString(m.PURL)
		name := cmp.Or(purl.Qualifiers.Map()["repository_url"], strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/"))
		if !slices.Contains([]string{"pypi", "oci", "docker", "generic"}, purl.Type) {
			// A rule about the wheel requests must not cover another registry's package of that name.
			name = purl.Type + ":" + strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/")
		}
		found := c.provenanceOf(m)
		signers := found.Signers
		if len(signers) == 0 {
			signers = []observe.Signer{{}}
		}
		var versions []resource
		for _, s := range signers {
			versions = append(versions, resource{"Package", name, fmt.Sprintf("the %s %s (provenance %s)", m.Role, name, found.Status), map[string]any{
				"name": name, "version": purl.Version, "digest": m.Digest.String(), "role": string(m.Role), "provenance": string(found.Status),
				"issuer": s.Issuer, "identity": s.Identity, "repository": s.Repository,
				"trustRoot": s.TrustRoot.String(), "key": s.Key.String(),
			}, nil, ""})
		}
		all = append(all, versions)
	}
	return all
}

func (c Call) record() cedar.Value {
	effects := make([]cedar.Value, len(c.Effects))
	for i, effect := range c.Effects {
		effects[i] = cedar.String(effect)
	}
	var artifact workload.Material
	if i := slices.IndexFunc(c.Materials, func(m workload.Material) bool { return m.Role == workload.Artifact }); i >= 0 {
		artifact = c.Materials[i]
	}
	facts := map[string]any{
		"locator": c.Locator, "symbol": c.Symbol, "digest": c.Digest.String(), "bindingDigest": c.BindingDigest.String(),
		"substrate": c.Substrate, "source": c.Source.attributes(),
		"effects": cedar.NewSet(effects...), "opaque": c.Opaque, "granted": !c.Grants.Empty(),
		"provenance": string(c.provenanceOf(artifact).Status),
		"limits": map[string]any{
			"timeoutMs": c.Limits.TimeoutMillis, "memoryBytes": c.Limits.MemoryBytes, "pids": c.Limits.Pids, "milliCpus": int64(c.Limits.CPUs * 1000),
		},
	}
	if c.Unbound {
		for _, name := range []string{"symbol", "digest", "bindingDigest", "effects", "provenance"} {
			facts[name] = unknown()
		}
		if !c.Opaque {
			facts["opaque"] = unknown()
		}
	}
	return value(facts)
}

func (a Actor) entity() cedar.Entity {
	return cedar.Entity{UID: cedar.NewEntityUID("Actor", cedar.String(a.Name)), Attributes: record(map[string]any{"local": a.Local})}
}

func value(v any) cedar.Value {
	switch v := v.(type) {
	case string:
		return cedar.String(v)
	case bool:
		return cedar.Boolean(v)
	case int64:
		return cedar.Long(v)
	case map[string]any:
		return record(v)
	}
	return v.(cedar.Value)
}

func record(members map[string]any) cedar.Record {
	converted := make(cedar.RecordMap, len(members))
	for name, member := range members {
		converted[cedar.String(name)] = value(member)
	}
	return cedar.NewRecord(converted)
}
