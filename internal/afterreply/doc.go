// Package afterreply puts off work that would slow a server's reply.
package afterreply
