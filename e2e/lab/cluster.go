package lab

import (
	"errors"
	"os"
	"strings"
)

// ClusterRegistry is the HOST:PORT of the test cluster's registry. It fails unless
// KUBECONFIG is that cluster's, so that no test can touch a real one.
func ClusterRegistry() (string, error) {
	host, _, _ := strings.Cut(os.Getenv("CAP_KUBE_REGISTRY"), "/")
	if host == "" || !strings.HasSuffix(os.Getenv("KUBECONFIG"), "/.ci/kubernetes/kubeconfig.yaml") {
		return "", errors.New("there is no test cluster: run this under .ci/with-kubernetes")
	}
	return host, nil
}
