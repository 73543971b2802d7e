package broker

import (
	"github.com/capbroker/capbroker/internal/tokens"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// Tokens makes and checks bearer tokens, in the local user's name. A server
// keeps one, since it remembers the records that it has authenticated.
func (b *Broker) Tokens() (*tokens.Keeper, error) {
	log, err := b.registry.OpenLedger()
	return &tokens.Keeper{Log: log, LocalUser: b.actor}, err
}

// RevokeTokens ends the token with this id, or all with this name. Policy is not
// asked, since this only takes authority away.
func (b *Broker) RevokeTokens(idOrName string) ([]*ledger.Token, error) {
	log, err := b.registry.OpenLedger()
	if err != nil {
		return nil, err
	}
	return log.RevokeTokens(idOrName, b.actor)
}
