package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// The kinds of record about the bearer tokens of a server.
const (
	KindToken           = "token"            // a Token
	KindTokenRevocation = "token-revocation" // a TokenRevocation
)

// Token lets its bearer call a server as the actor Name.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role string `json:"role"`
	// Digest is of the secret, which is not kept.
	Digest    digest.Digest `json:"digest"`
	CreatedBy string        `json:"createdBy"`
	CreatedAt time.Time     `json:"createdAt"`
	ExpiresAt time.Time     `json:"expiresAt"`
}

// TokenRevocation ends a token early.
type TokenRevocation struct {
	TokenID string    `json:"tokenId"`
	Actor   string    `json:"actor"`
	At      time.Time `json:"at"`
}
