// Command npm is a binder for npm packages, to be registered with "cap binders add".
package main

import (
	"os"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/bind"
)

func main() { binder.Serve(&bind.Binder{Getenv: os.Getenv}) }
