// Package e2e tests the built cap command from outside, against a real registry,
// Docker Engine and package index. The tests run as root, and fail when a part is missing:
//
//	.ci/install
//	.ci/with-docker go test -tags e2e ./e2e
package e2e
