package kubernetes_test

import (
	"context"
	"fmt"

	"github.com/capbroker/capbroker/isolation/kubernetes"
)

// Until a registry is named, the backend contacts no cluster.
func ExampleBackend_Probe() {
	backend := kubernetes.New(kubernetes.Options{Namespace: "cap-jobs"})
	defer backend.Close()
	_, err := backend.Probe(context.Background())
	fmt.Println(err)
	// Output: Kubernetes is not set up: no registry is named
}
