// Package callflags reads the flags that `cap run` and a workflow's steps share.
// None of them says who asks, who approves or what is trusted, since a project's
// file can give them all.
package callflags
