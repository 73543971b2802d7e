// Package rootfs turns a workload into one folder that can be mounted as its root.
//
// A layer is unpacked once, into the bodies of its files and a list of its
// changes. A root is made by replaying those lists on a model in memory, and
// then writing the model out with a hard link to each body. No name from an
// archive is ever resolved by the host, so none can lead out of its tree.
package rootfs
