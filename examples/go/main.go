// This program runs an ability through cap serve, and fetches its receipt.
//
//	CAP_URL=http://127.0.0.1:7411 CAP_TOKEN=… go run ./examples/go
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
)

func main() {
	ctx := context.Background()
	server := &client.Client{URL: os.Getenv("CAP_URL"), Token: os.Getenv("CAP_TOKEN")}

	var request ops.ExecuteRequest
	request.Locator, request.Input = "text/slugify", []byte(`{"text": "Hello, World"}`)
	result, err := server.Execute(ctx, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", result.Output)

	receipt, err := server.Receipt(ctx, result.Receipt.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(receipt.State, "as", receipt.Actor)
}
