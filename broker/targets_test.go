package broker_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/capbroker/capbroker/broker"
)

// diagnose has no Docker engine, and names no cluster.
func diagnose(t *testing.T, config broker.Config) (broker.Diagnosis, []broker.ExecutionTarget) {
	t.Helper()
	config.Home = t.TempDir()
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(config.Home, "absent"))
	b, err := broker.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	return b.Doctor(t.Context()), b.Targets(t.Context())
}

func TestNothingStandsInForTheBackendThatIsNamed(t *testing.T) {
	if diagnosis, _ := diagnose(t, broker.Config{Isolation: "docker"}); diagnosis.OK {
		t.Errorf("no call could run, yet: %+v", diagnosis)
	}
}

func TestAutoDoesNotPassOverANamedRuntime(t *testing.T) {
	diagnosis, targets := diagnose(t, broker.Config{Docker: broker.DockerConfig{Runtime: "runsc"}})
	if diagnosis.OK || slices.ContainsFunc(targets, func(target broker.ExecutionTarget) bool { return target.Name == "linux" && target.Default }) {
		t.Errorf("guests would run on the host's kernel: %+v", targets)
	}
}
