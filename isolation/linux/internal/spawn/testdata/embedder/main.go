// Embedder is only ever linked.
package main

import "github.com/capbroker/capbroker/isolation/linux/internal/spawn"

func main() { _, _ = spawn.Start(spawn.Spec{}) }
