package broker_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/broker"
)

// adder is a WASM module that exports add(i32, i32).
const adder = "\x00asm\x01\x00\x00\x00\x01\x07\x01\x60\x02\x7f\x7f\x01\x7f\x03\x02\x01\x00" +
	"\x07\x07\x01\x03add\x00\x00\x0a\x09\x01\x07\x00\x20\x00\x20\x01\x6a\x0b"

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	module := filepath.Join(dir, "add.wasm")
	if err := os.WriteFile(module, []byte(adder), 0o600); err != nil {
		log.Panic(err)
	}

	b, err := broker.Open(broker.Config{Home: filepath.Join(dir, "home")})
	if err != nil {
		log.Panic(err)
	}
	defer b.Close()
	result, err := b.Run(context.Background(), broker.Call{
		Target: broker.Target{Locator: "wasm:" + module, Symbol: "add"},
		Input:  []byte("[40, 2]"),
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(result.Output), result.Receipt.State, result.Receipt.Authority.Complete)
	// Output: 42 completed true
}
