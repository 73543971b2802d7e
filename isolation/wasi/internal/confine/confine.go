package confine

// Applied says which walls really went up. Each field holds the reason why its
// wall did not, or is empty.
type Applied struct {
	// NoNewPrivileges keeps set-id files from giving anything.
	NoNewPrivileges string
	// Syscalls allows no exec, socket, tracing or signal to another process, and
	// with no grants, no call that takes a path.
	Syscalls string
	// Files keeps the calls that take a path within the grants.
	Files string
}
