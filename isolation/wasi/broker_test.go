package wasi_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"

	"github.com/capbroker/capbroker/isolation/wasi"
)

// brokerName makes the test binary a broker that a test can stop or kill.
const brokerName = "test-broker"

func actAsBroker(cache, file, timeoutMillis string, steps []string) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	module, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	job := jobAt(file, module, steps...)
	job.Stdin, job.Stdout = os.Stdin, os.Stdout
	job.Limits.TimeoutMillis, _ = strconv.ParseInt(timeoutMillis, 10, 64)
	result, err := wasi.New(cache).Run(context.Background(), job)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Ending)
}
