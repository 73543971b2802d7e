package registry

import (
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
)

// Stored approvals hold these digests, so their encoding can never change.
func TestApprovalDigestsKeepTheirEncoding(t *testing.T) {
	api := authority.Destination{Host: "api", Port: 1}
	receipt := &receipts.Receipt{
		Actor: "bot", BindingDigest: "b", Limits: authority.Limits{TimeoutMillis: 1, MemoryBytes: 2, Pids: 3, CPUs: 0.5, ScratchBytes: 4},
		Provenance: []observe.Provenance{{Digest: "d", Signers: []observe.Signer{{Issuer: "i", Identity: "me", Repository: "r"}}}},
		Grants: receipts.Grants{
			Mounts: []authority.Mount{{Host: "/h", Guest: "/g", Writable: true}}, Net: []authority.Destination{api},
			Env: []string{"A"}, Secrets: []authority.Secret{{Name: "T", Source: "env:T", Host: api}},
		},
	}
	payload := pending.Payload{Args: []string{"x", "\xff"}, Env: map[string]string{"A": "1"}, Input: []byte("in")}

	scope := digest.FromString("5[5:scope3:bot1:b5[1:d1:i2:me1:r0:5[2[6:limits11:1 2 3 0.5 4" +
		"4[5:mount2:/h2:/g4:true2[3:net5:api:13[3:env1:A1:14[6:secret1:T5:env:T5:api:1")
	call := digest.FromString("5[4:call71:" + scope.String() + "2[1:x1:\xff" +
		"71:" + digest.FromString("in").String() + "71:" + digest.FromString("").String())
	if scopeDigest(receipt, payload.Env) != scope || callDigest(receipt, payload) != call {
		t.Error("approvals that users have stored would no longer match")
	}
}
