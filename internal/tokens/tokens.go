package tokens

import (
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// A secret is the prefix, which a scanner can look for, the id, "_" and 130 random bits.
const (
	prefix       = "cap_"
	idLength     = 16
	mostNameSize = 64
	longestLife  = 366 * 24 * time.Hour
)

// Roles are those that a token may have.
func Roles() []string { return []string{"agent", "approver", "auditor"} }

// Keeper makes and checks the tokens of one log. It is safe for concurrent use.
type Keeper struct {
	Log *ledger.Ledger
	// LocalUser is the name that policy trusts, and so no token may have.
	LocalUser string

	// Checks take turns, or a burst of requests would open a connection to the log each.
	mu sync.Mutex
	// signed has the tokens whose records have been authenticated, by id.
	signed map[string]*receipts.Token
}

// Created is a new token with its secret, which cannot be had again.
type Created struct {
	receipts.Token
	Secret string `json:"secret"`
}

// Create signs a token into the log.
func (k *Keeper) Create(name, role string, lasts time.Duration) (*Created, error) {
	switch {
	case name == "" || len(name) > mostNameSize || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._@-") != "":
		return nil, fault.New(fault.Usage, "a token's name is 1 to %d of a-z, 0-9 and . _ @ -", mostNameSize)
	case strings.EqualFold(name, k.LocalUser):
		return nil, fault.New(fault.Usage, "%s is the local user, whom policy trusts", name).WithHint("give the token another name")
	case !slices.Contains(Roles(), role):
		return nil, fault.New(fault.Usage, "a token's role is one of %s", strings.Join(Roles(), ", "))
	case lasts <= 0 || lasts > longestLife:
		return nil, fault.New(fault.Usage, "a token lasts for some time, and at most 366 days")
	}
	id, now := receipts.NewID(), time.Now().UTC()
	id = id[len(id)-idLength:]
	secret := prefix + id + "_" + rand.Text()
	token := receipts.Token{
		ID: id, Name: name, Role: role, Digest: digest.FromString(secret), CreatedBy: k.LocalUser, CreatedAt: now, ExpiresAt: now.Add(lasts),
	}
	if err := k.Log.AddToken(token); err != nil {
		return nil, err
	}
	return &Created{token, secret}, nil
}

// Check returns the active token that has this secret, or a fault.Unauthorized.
func (k *Keeper) Check(secret string) (*receipts.Token, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	token, err := k.find(secret)
	if err != nil {
		return nil, err
	}
	if token == nil || subtle.ConstantTimeCompare([]byte(token.Digest), []byte(digest.FromString(secret))) != 1 {
		return nil, refusal("is missing or unknown")
	}
	// The home may have moved to the account that has the token's name.
	if strings.EqualFold(token.Name, k.LocalUser) {
		return nil, refusal("has the local user's name")
	}
	if err := k.Recheck(token); err != nil {
		return nil, err
	}
	return token, nil
}

// Recheck is a fault.Unauthorized once a token that Check gave has expired or been revoked.
func (k *Keeper) Recheck(token *receipts.Token) error {
	state, err := k.Log.TokenState(*token)
	if err == nil && state != ledger.Active {
		return refusal("is " + state)
	}
	return err
}

func (k *Keeper) find(secret string) (*receipts.Token, error) {
	rest, ours := strings.CutPrefix(secret, prefix)
	id, _, _ := strings.Cut(rest, "_")
	if !ours || len(id) != idLength {
		return nil, nil
	}
	if token, ok := k.signed[id]; ok {
		return token, nil
	} else if k.signed == nil {
		k.signed = map[string]*receipts.Token{}
	}
	token, err := k.Log.Token(id)
	if token != nil {
		k.signed[id] = token
	}
	return token, err
}

func refusal(why string) error {
	return fault.New(fault.Unauthorized, "the bearer token %s", why).
		WithHint("make one with `cap tokens create NAME --role ROLE`, and send it as Authorization: Bearer TOKEN")
}
