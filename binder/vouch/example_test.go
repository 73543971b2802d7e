package vouch_test

import (
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/observe"
)

func ExampleVerifier_SignerChanges() {
	home, err := os.MkdirTemp("", "vouch")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	verifier := vouch.New(vouch.Options{Home: home})

	// These entries are what Verify gives for two releases.
	signers := []observe.Signer{{Issuer: "https://issuer.example", Identity: "author@example.com"}}
	first := []observe.Provenance{{PURL: "pkg:pypi/tool@1.0", Digest: "sha256:01", Status: observe.Verified, Signers: signers}}
	second := []observe.Provenance{{PURL: "pkg:pypi/tool@1.1", Digest: "sha256:02", Status: observe.Absent}}

	fmt.Println(verifier.Accept(first))
	fmt.Println(verifier.SignerChanges(second))
	// Output:
	// <nil>
	// [pkg:pypi/tool was signed by author@example.com (https://issuer.example), and is now unsigned] <nil>
}
