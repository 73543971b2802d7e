package shim

import (
	"fmt"
	"testing"

	"github.com/opencontainers/go-digest"
)

func TestTheShimIsTheReleasedOne(t *testing.T) {
	const released = "sha256:c544ccdd49a37430f23e4d1ca44dbd114804d7de869e0691610d5976bca93b2e"
	if got := digest.FromString(fmt.Sprintf("%s", Sources())); got != released {
		t.Errorf("the shim is now %s. It is part of every Python call's binding, so a change ends their standing approvals, "+
			"compiled workflows and replays. If users gain enough, give them the step in CHANGELOG.md", got)
	}
}
