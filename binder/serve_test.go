package binder_test

import (
	"context"
	"os"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
)

type empty struct{}

func (empty) Info() binder.Info { return binder.Info{ID: "acme/gem", Substrate: "gem", Scheme: "gem"} }

func (empty) Bind(_ context.Context, req binder.Request, _ binder.Host) (*binder.Binding, error) {
	return nil, fault.New(fault.NotFound, "there is no %s", req.Locator)
}

func ExampleServeStreams() {
	for _, request := range []string{
		`{"protocol":1,"method":"describe"}`,
		`{"protocol":1,"method":"bind","params":{"locator":"gem:rake"}}`,
		`{"protocol":2,"method":"describe"}`,
	} {
		_ = binder.ServeStreams(context.Background(), empty{}, strings.NewReader(request), os.Stdout)
	}
	// Output:
	// {"result":{"protocol":1,"id":"acme/gem","substrate":"gem","scheme":"gem"}}
	// {"error":{"code":"not_found","message":"there is no gem:rake"}}
	// {"error":{"code":"unsupported","message":"this binder speaks protocol 1, not 2"}}
}
