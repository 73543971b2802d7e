// Package cluster tests the built cap, and deploy/, on a real Kubernetes cluster:
//
//	export CAP_IMAGE_ARCHIVE=/tmp/cap-image.tar
//	.ci/with-docker go test -tags e2e -run TestDockerfile ./e2e
//	.ci/with-kubernetes go test -tags cluster -parallel 8 ./e2e/cluster
//
// The first command saves the Dockerfile's image, which only TestDeploy needs.
package cluster
