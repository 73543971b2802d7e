//go:build e2e

package e2e

import (
	"os"
	"testing"
)

func TestAutoMovesToDockerWhereUserNamespacesAreOff(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newUser(t, root, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
	echo := []string{image, "--approve", "--", "echo", "hello"}
	native := u.run(0, echo...)
	equal(t, "the backend where all work", native.Receipt.Isolation, "linux")

	// The limit belongs to a user namespace, so the machine's stays as it is.
	blocked := func(status int, engine string, args ...string) string {
		script := `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"`
		return expect(t, status, u.command(append([]string{"env", "DOCKER_HOST=" + engine,
			"unshare", "--user", "--map-root-user", "sh", "-c", script, "sh", capPath}, args...)...))
	}
	run := append([]string{"run", "--output", "json"}, echo...)
	moved := decode[document](t, blocked(0, os.Getenv("DOCKER_HOST"), run...))
	equal(t, "the backend without user namespaces", moved.Receipt.Isolation, "docker")
	equal(t, "the binding", moved.Receipt.BindingDigest, native.Receipt.BindingDigest)
	equal(t, "the output", moved.Receipt.OutputDigest, native.Receipt.OutputDigest)
	contains(t, "the diagnosis", blocked(0, os.Getenv("DOCKER_HOST"), "doctor"), "off   linux (auto takes docker)")

	nowhere := "unix://" + u.dir + "/absent.sock"
	refusal := blocked(125, nowhere, run...)
	for _, fix := range []string{"no sandbox can be made here", "for linux, no more namespaces are allowed: raise", "for docker, "} {
		contains(t, "the refusal", refusal, fix)
	}
	contains(t, "the diagnosis", blocked(1, nowhere, "doctor"), "FAIL  linux")
}
