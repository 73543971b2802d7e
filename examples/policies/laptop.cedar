// One person and their agents. The person approves; agents may be lent the
// project folder; nobody grants a file from anywhere else.

@id("owner")
permit (principal, action in [Action::"bind", Action::"approve", Action::"audit"], resource)
when { principal.local };

@id("public-sources")
permit (principal, action == Action::"bind", resource)
when { resource.kind == "index" || resource.kind == "registry" && ["docker.io", "ghcr.io"].contains(resource.host) };

@id("known-and-granted-nothing")
permit (principal, action == Action::"run", resource)
when { !context.call.opaque && !context.call.granted };

@id("approved")
permit (principal, action == Action::"run", resource)
when { context.approved };

// An agent gets a file only from a rule that names it.
@id("project-folder")
permit (principal, action == Action::"run", resource is Mount)
when { context.approved && resource.path like "/home/me/projects/*" };

// A program of this machine runs only if a rule names it.
@id("allowed-binaries")
permit (principal, action == Action::"bind", resource is Binary)
when { [Binary::"git", Binary::"jq"].contains(resource) };

// This lists what may be granted: a rule against ~/.ssh would not cover its parent.
// It holds for secrets in files too.
@id("only-work-folders")
forbid (principal, action == Action::"run", resource is Mount)
unless { resource.path like "/home/me/projects/*" || resource.path like "/home/me/Downloads/*" || resource.path like "/tmp/*" };
