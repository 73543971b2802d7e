// Package tokens makes and checks the bearer tokens of a server. The log holds
// each one's digest, and never the secret.
package tokens
