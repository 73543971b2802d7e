package authority_test

import (
	"fmt"

	"github.com/capbroker/capbroker/authority"
)

func ExampleAuthority_IsOpaque() {
	fmt.Println(authority.Authority{}.IsOpaque(), authority.Authority{Complete: true}.IsOpaque())
	// Output: true false
}

func ExampleParseSecret() {
	secret, err := authority.ParseSecret("TOKEN=env:API_TOKEN@api.example.com")
	fmt.Println(secret.Source, secret.Host.Ports(), err)
	// Output: env:API_TOKEN [80 443] <nil>
}
