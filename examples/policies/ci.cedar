// A build job. Its own --approve counts, but it can only use the index and the
// team's registry, touch its workspace, and send its token to one host.

@id("sources")
permit (principal, action == Action::"bind", resource)
when { resource.kind == "index" || resource.host == "registry.example.com" };

@id("the-job-approves")
permit (principal, action == Action::"approve", resource)
when { principal.local && context.method == "flag" };

@id("audit")
permit (principal, action == Action::"audit", resource)
when { principal.local };

@id("at-most-ten-minutes")
permit (principal, action == Action::"run", resource is Artifact)
when { context.call.limits.timeoutMs <= 600000 };

@id("workspace")
permit (principal, action == Action::"run", resource is Mount)
when { resource.path == "/workspace" || resource.path like "/workspace/*" };

@id("variables")
permit (principal, action == Action::"run", resource is Variable);

@id("api")
permit (principal, action == Action::"run", resource == Host::"api.example.com")
when { resource.port == 443 };

@id("api-token")
permit (principal, action == Action::"run", resource == Secret::"env:API_TOKEN")
when { resource.host == "api.example.com" };
