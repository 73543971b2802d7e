// The policy in force when cap's home has no policy.cedar.

@id("local-user")
permit (principal, action in [Action::"bind", Action::"approve", Action::"audit", Action::"install"], resource)
when { principal.local };

@id("approver-tokens")
permit (principal, action == Action::"approve", resource)
when { context.role == "approver" && principal != context.requester };

@id("approvers-install")
permit (principal, action == Action::"install", resource)
when { context.role == "approver" };

@id("auditor-tokens")
permit (principal, action == Action::"audit", resource)
when { ["approver", "auditor"].contains(context.role) };

@id("public-sources")
permit (principal, action == Action::"bind", resource)
when { resource.kind == "index" || resource.kind == "registry" && resource.host == "docker.io" };

@id("known-and-granted-nothing")
permit (principal, action == Action::"run", resource)
when { !context.call.opaque && !context.call.granted };

@id("approved")
permit (principal, action == Action::"run", resource)
when { context.approved };
