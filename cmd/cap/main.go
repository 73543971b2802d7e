// Cap pins a package, an image or a WASM module to exact bytes, runs those in a
// sandbox, and leaves a signed receipt.
package main

import (
	"os"

	"github.com/capbroker/capbroker/internal/cli"
	_ "github.com/capbroker/capbroker/internal/headroom"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
