// Package kubernetes runs each Linux workload in a pod of its own.
//
// The verified root is pushed to a registry by digest, with an init that is the
// pod's only command. The broker attaches to that init, which reports the pod as
// it is from inside, cuts the guest off from the network, and holds its deadline.
// No argument, variable or payload of a call is ever in the pod's spec.
package kubernetes
