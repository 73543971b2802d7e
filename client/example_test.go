package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
)

// Programs match on a failure's code. Here a proxy answers in the broker's place.
func ExampleClient_Execute() {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no upstream", http.StatusBadGateway)
	}))
	defer proxy.Close()
	server := &client.Client{URL: proxy.URL, Token: "cap_…"}

	var request ops.ExecuteRequest
	request.Locator, request.Input = "text/slugify", []byte(`{"text": "Hello, World"}`)
	result, err := server.Execute(context.Background(), request)
	switch {
	case fault.Is(err, fault.ApprovalRequired):
		fmt.Println("have it approved:", result.Receipt.ID)
	case err != nil:
		fmt.Printf("%s: %v\n", fault.From(err).Code, err)
	default:
		fmt.Printf("%s\n", result.Output)
	}
	// Output: unavailable: the server answered 502 with "no upstream\n"
}
