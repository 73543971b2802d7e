// Package seccomp builds the guest's system call allow-list.
package seccomp
