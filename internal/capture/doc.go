// Package capture stores programs of the host, with the shared libraries that
// they need, as an OCI image. The image's digest depends only on the names and
// bytes of its files: not on their owners or times, nor on who captured them.
package capture
