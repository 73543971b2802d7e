package conformance_test

import (
	"testing"

	"github.com/capbroker/capbroker/conformance"
)

func TestThisBuildSpeaksTheProtocol(t *testing.T) {
	t.Parallel()
	conformance.RunProtocol(t.Context(), conformance.Program{}, conformance.ProtocolOptions{}).Test(t)
}
