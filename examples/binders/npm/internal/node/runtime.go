package node

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

//go:embed probe.mjs
var probe string

// Runtime is a pinned image that has Node on its PATH.
type Runtime struct {
	manifest.Platform
	Materials []workload.Material
	base      workload.Workload
}

// BindRuntime pins the request's runtime, and asks it which Node it is.
func BindRuntime(ctx context.Context, req binder.Request, host binder.Host) (*Runtime, error) {
	if req.Runtime == "" {
		return nil, fault.New(fault.Usage, "an npm package needs a Node to run on").
			WithHint("add the binder again with --runtime node, or with --runtime oci:node:22-slim")
	}
	image, err := host.Bind(ctx, binder.Request{Locator: req.Runtime})
	if err != nil {
		return nil, err
	}
	r := &Runtime{Materials: slices.Clone(image.Materials), base: workload.Workload{
		Kind: workload.Linux, Convention: workload.Command, WorkDir: "/tmp",
		Platform: image.Workload.Platform, Image: image.Workload.Image, Env: image.Workload.Env,
	}}
	for i, material := range r.Materials {
		if material.Role == workload.Artifact {
			r.Materials[i].Role = workload.Runtime
		}
	}
	key := "platform of " + r.base.Image.String()
	if known, found := host.Recall(key); found && json.Unmarshal(known, &r.Platform) == nil {
		return r, nil
	}
	helper := r.base
	helper.Entrypoint = []string{"node", "--input-type=module"}
	var answer bytes.Buffer
	if err = host.RunHelper(ctx, helper, strings.NewReader(probe), &answer); err == nil {
		err = json.Unmarshal(answer.Bytes(), &r.Platform)
	}
	if fault.Is(err, fault.Backend) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		return nil, fault.New(fault.Unsupported, "%s has no working node: %w", binder.Redact(req.Runtime), err).
			WithHint("use an official build of Node, or an image such as oci:node:22-slim")
	}
	return r, host.Remember(key, answer.Bytes())
}
