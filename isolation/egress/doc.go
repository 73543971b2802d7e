// Package egress is the broker-side HTTP proxy that is a guest's only way out. It
// carries the granted destinations, puts secrets into requests to their own
// hosts, and records what was reached and refused.
package egress
