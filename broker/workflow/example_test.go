package workflow_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/workflow"
)

func ExampleEngine_Plan() {
	home, _ := os.MkdirTemp("", "cap")
	b, err := broker.Open(broker.Config{Home: home})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	defer b.Close()

	plan, err := workflow.New(b).Plan(context.Background(), workflow.Request{Workflow: "example.md"})
	fmt.Println(plan.OK, plan.MissingInputs, plan.Steps[1].Locator, err)
	// Output: false [title] native:files/write <nil>
}
