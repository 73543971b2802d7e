// Package fetch is the HTTP plumbing for indexes, registries and URLs: patient
// with a busy server, quick with a dead one, and careful with credentials.
package fetch
