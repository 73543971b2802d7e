package ops_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

func Example() {
	home, _ := os.MkdirTemp("", "cap")
	defer os.RemoveAll(home)
	b, err := broker.Open(broker.Config{Home: home})
	if err != nil {
		log.Print(err)
		return
	}
	defer b.Close()

	service, caller := ops.New(b, ops.Config{}), ops.Caller{Actor: "bot", Role: ops.Agent}
	response, _ := service.Do(context.Background(), caller, "execute", []byte(`{"locator":"text/slugify","input":{"text":"Hello World"}}`))
	result := response.(*broker.Result)
	fmt.Println(result.Receipt.Actor, result.State)

	_, err = service.Do(context.Background(), caller, "execute", []byte(`{"locator":"text/slugify","approve":true}`))
	fmt.Println(err)
	// Output:
	// bot completed
	// there is no field "approve"
}
