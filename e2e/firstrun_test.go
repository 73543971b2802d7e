//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/doctest"
)

// indexSettings are the variables that say how this machine reaches its package index.
func indexSettings() []string {
	setting := regexp.MustCompile(`(?i)^(SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY|PIP_(CERT|INDEX_URL))=`)
	return slices.DeleteFunc(os.Environ(), func(pair string) bool { return !setting.MatchString(pair) })
}

// withNoSettings runs a command in the repository, with no Docker and nothing set for cap.
func withNoSettings(t *testing.T, account string, argv ...string) *exec.Cmd {
	if account == ordinary {
		return exec.CommandContext(t.Context(), lab.Source(".ci/as-user"), append([]string{"env", localTrust(t)}, argv...)...)
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "CAP_") || strings.HasPrefix(pair, "DOCKER_") || strings.HasPrefix(pair, "XDG_")
	})
	for _, cache := range []string{"GOCACHE", "GOMODCACHE"} {
		env = append(env, cache+"="+tool(t, "go", "env", cache))
	}
	env = append(env, "HOME="+t.TempDir(), localTrust(t))
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = lab.Source("."), env
	return cmd
}

func TestFirstRunFromSource(t *testing.T) {
	t.Parallel()
	asEachAccount(t, func(t *testing.T, account string) {
		goRun := func(args ...string) string {
			return expect(t, 0, withNoSettings(t, account, append([]string{"go", "run", "./cmd/cap"}, args...)...))
		}
		first := doctest.Read(t, "README.md").Commands[0].Text
		equal(t, "the result", expect(t, 0, withNoSettings(t, account, "sh", "-c", first)), "HelloWorld\n")

		mined := decode[struct{ Candidates []struct{ Symbol string } }](t,
			goRun("pypi-mine", "inflection", "--query", "camelize text", "--output", "json"))
		if len(mined.Candidates) == 0 || mined.Candidates[0].Symbol != "camelize" {
			t.Errorf("camelize is not first in %v", mined.Candidates)
		}
	})
}

func TestImageRunsByTagAndThenWithoutItsRegistry(t *testing.T) {
	t.Parallel()
	asEachAccount(t, func(t *testing.T, account string) {
		registry, u := startRegistry(t), newUser(t, account)
		_, image := pushBusybox(t, registry)
		byTag, byDigest := registry.Host+"/busybox:1.36", registry.Host+"/busybox@"+image.Digest.String()
		echo := func(reference string) []string {
			return []string{"oci-run", reference, "echo", "capability-oci-ok", "--approve"}
		}

		contains(t, "the description", u.cap(0, "oci-inspect", byTag), image.Digest.String())
		equal(t, "stdout by tag", u.cap(0, echo(byTag)...), "capability-oci-ok\n")
		registry.Stop()
		equal(t, "stdout by digest", u.cap(0, echo(byDigest)...), "capability-oci-ok\n")
		equal(t, "the error in a new home", query[document](newUser(t, account), 125, echo(byDigest)...).Error.Code, "unavailable")
	})
}
