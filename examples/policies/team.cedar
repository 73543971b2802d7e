// Locked down. Only signed images from the team's registry run, with no
// network, and each call is approved by someone other than who asked.

@id("team-registry")
permit (principal, action == Action::"bind", resource)
when { resource.name like "registry.example.com/tools/*" };

@id("approved-artifacts")
permit (principal, action == Action::"run", resource is Artifact)
when { context.approved };

@id("shared-data")
permit (principal, action == Action::"run", resource is Mount)
when { resource.path like "/srv/data/*" && !resource.writable };

@id("signed-by-our-release-job")
forbid (principal, action == Action::"run", resource is Package)
unless {
  resource.issuer == "https://token.actions.githubusercontent.com" &&
  resource.identity like "https://github.com/example/tools/.github/workflows/release.yml@refs/tags/*"
};

@id("operator")
permit (principal, action in [Action::"approve", Action::"audit"], resource)
when { principal.local };

@id("two-people")
forbid (principal, action == Action::"approve", resource)
when { principal == context.requester };

@id("no-flag")
forbid (principal, action == Action::"approve", resource)
when { context.method == "flag" };

@id("at-most-a-day")
forbid (principal, action == Action::"approve", resource)
when { context.seconds > 86400 };
