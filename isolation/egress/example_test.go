package egress_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation/egress"
)

func ExampleProxy_Environment() {
	api := authority.Destination{Host: "api.example.com"}
	proxy, err := egress.New(egress.Config{
		Granted: []authority.Destination{api},
		Secrets: []egress.Secret{{Name: "TOKEN", Value: "the real one", Host: api}},
	})
	if err != nil {
		log.Fatal(err)
	}
	env := proxy.Environment("127.0.0.1:3128", "/dev/trust.pem")
	fmt.Println(env["HTTPS_PROXY"], strings.HasPrefix(env["TOKEN"], "cap-placeholder-"))
	// Output: http://127.0.0.1:3128 true
}
