
permit (principal, action == Action::"bind", resource) when { [%q, %q].contains(resource.name) };
permit (principal, action == Action::"run", resource is Mount) when { resource.path == %q };
