package registry

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// resolveGrants names the very files that are granted, in one order, so that these
// are what is judged, approved and recorded. It reports each grant that cannot be given.
func resolveGrants(asked authority.Grants, kind workload.Kind, capHome string) (grants authority.Grants, errs []error) {
	grants.Env, grants.Net = asked.Env, slices.Clone(asked.Net)
	for _, mount := range asked.Mounts {
		mount, err := resolveMount(mount, capHome)
		if err == nil && slices.ContainsFunc(grants.Mounts, func(other authority.Mount) bool { return other.Guest == mount.Guest }) {
			err = fault.New(fault.Usage, "two grants are mounted at %s", mount.Guest).WithHint("give each its own guest path")
		}
		grants.Mounts, errs = append(grants.Mounts, mount), append(errs, err)
	}
	names := asked.Variables()
	for _, name := range names {
		if !authority.IsVariableName(name) || strings.Contains(asked.Env[name], "\x00") {
			errs = append(errs, fault.New(fault.Usage, "%q cannot be an environment variable", name).WithHint("write --env NAME=VALUE"))
		}
	}
	for _, secret := range asked.Secrets {
		if err := secret.Check(); err != nil {
			// It is not recorded, as it may be a value.
			errs = append(errs, err)
			continue
		}
		secret, err := resolveSecret(secret, capHome)
		if slices.Contains(names, secret.Name) {
			err = fault.New(fault.Usage, "the variable %s is set twice", secret.Name).WithHint("give each secret a name of its own")
		}
		names, grants.Secrets, errs = append(names, secret.Name), append(grants.Secrets, secret), append(errs, err)
		if secret.Host != (authority.Destination{}) {
			grants.Net = append(grants.Net, secret.Host)
		}
	}
	grants.Net = slices.DeleteFunc(grants.Net, func(d authority.Destination) bool {
		// Policy must see a destination in its one spelling.
		parsed, err := authority.ParseDestination(d.String())
		if err == nil && parsed != d {
			err = fault.New(fault.Usage, "write the destination %q as %q", d, parsed)
		}
		errs = append(errs, err)
		return err != nil
	})
	if len(grants.Net) > 0 && kind != workload.Linux {
		errs = append(errs, fault.New(fault.Unsupported, "a %s workload cannot open connections", kind).WithHint("leave out --net, and a secret's @HOST"))
	}

	slices.SortFunc(grants.Mounts, func(a, b authority.Mount) int { return cmp.Compare(a.Guest, b.Guest) })
	slices.SortFunc(grants.Secrets, func(a, b authority.Secret) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(grants.Net, func(a, b authority.Destination) int { return cmp.Compare(a.String(), b.String()) })
	grants.Net = slices.Compact(grants.Net)
	return grants, errs
}

func resolveMount(mount authority.Mount, capHome string) (_ authority.Mount, err error) {
	if mount.Host == "" || !path.IsAbs(mount.Guest) || strings.Contains(mount.Guest, "\x00") {
		return mount, fault.New(fault.Usage, "cannot mount %q at %q", mount.Host, mount.Guest).
			WithHint("write --mount HOST:GUEST[:rw] with an absolute guest path, as in ./data:/data")
	}
	mount.Guest = path.Clean(mount.Guest)
	mount.Host, err = grantable(mount.Host, capHome)
	return mount, err
}

func resolveSecret(secret authority.Secret, capHome string) (_ authority.Secret, err error) {
	if file, ok := strings.CutPrefix(secret.Source, "file:"); ok {
		file, err = grantable(file, capHome)
		secret.Source = "file:" + file
	}
	return secret, err
}

// grantable resolves a host path as far as it can, even with an error.
func grantable(asked, capHome string) (string, error) {
	host, err := home.Resolve(asked)
	if err != nil {
		return home.Locate(asked), fault.New(fault.NotFound, "cannot grant %s: %w", asked, err).WithHint("create it first; cap makes no folder for a grant")
	}
	if why := forbidden(host, capHome); why != "" {
		return host, fault.New(fault.PolicyDenied, "%s cannot be granted: %s", host, why).WithHint("grant only the file or folder that the guest needs")
	}
	return host, nil
}
