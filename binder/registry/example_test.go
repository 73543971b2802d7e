package registry_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/workload"
)

func Example() {
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)
	functions := native.Functions()
	r, err := registry.New(registry.Config{
		Home: home, LocalUser: "me",
		Binders:  []binder.MetabolicBinder{native.New(functions)},
		Backends: []registry.Backend{{Name: "builtin", Kind: workload.Builtin, Backend: functions}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	outcome, err := r.Run(context.Background(), registry.Call{
		Target: registry.Target{Locator: "native:text/slugify"},
		Input:  []byte(`{"text": "One Path"}`),
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(outcome.Value), outcome.Receipt.State, outcome.Receipt.Policy.Answer)
	// Output: "one-path" completed allow
}
