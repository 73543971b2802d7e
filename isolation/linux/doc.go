// Package linux is the default backend: namespaces, cgroups and seccomp, with no
// daemon and no outside program, as root or rootless. It needs Linux 5.12.
package linux
