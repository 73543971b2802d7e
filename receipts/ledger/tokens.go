package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Token is a bearer token as it stands: Active, Postdated, Revoked or Expired.
type Token struct {
	receipts.Token
	State string `json:"state"`
}

// AddToken appends a token. A name keeps its first role for good, so that no
// actor is both the maker of a call and its approver.
func (l *Ledger) AddToken(token receipts.Token) error {
	return l.writeFacts(func(tx querier, h *head) error {
		namesakes, err := l.tokens(tx, func(t receipts.Token) bool { return t.Name == token.Name })
		if err != nil {
			return err
		}
		if len(namesakes) > 0 && namesakes[0].Role != token.Role {
			return fault.New(fault.Conflict, "the name %s has the role %s", token.Name, namesakes[0].Role).WithHint("give each role a name of its own")
		}
		return l.appendFact(tx, h, receipts.KindToken, token.ID, token)
	})
}

// Token returns nil if no token has exactly this id. What it returns never changes.
func (l *Ledger) Token(id string) (*receipts.Token, error) {
	if id == "" || strings.Contains(id, "-") {
		return nil, nil
	}
	token, err := readFact[receipts.Token](l, receipts.KindToken, id)
	return token, l.explain(err)
}

// TokenState sees a revocation by any process.
func (l *Ledger) TokenState(token receipts.Token) (string, error) {
	state, err := l.tokenState(l.facts(), token)
	if state == Expired && !time.Now().Before(token.ExpiresAt) {
		if known, _ := l.outlived(l.db, receipts.KindToken, token.ID, token.ExpiresAt); !known {
			l.noteTime()
		}
	}
	return state, l.explain(err)
}

func (l *Ledger) tokenState(in querier, token receipts.Token) (string, error) {
	if revoked, err := hasFact(in, receipts.KindTokenRevocation, token.ID); revoked || err != nil {
		return Revoked, err
	}
	return l.stateInTime(in, receipts.KindToken, token.ID, token.CreatedAt, token.ExpiresAt)
}

// Tokens lists the tokens of a name, or of all names if it is empty, newest first.
func (l *Ledger) Tokens(name string) ([]*Token, error) {
	found, err := l.tokens(l.facts(), func(t receipts.Token) bool { return name == "" || t.Name == name })
	return found, l.explain(err)
}

func (l *Ledger) tokens(in querier, wanted func(receipts.Token) bool) (found []*Token, err error) {
	rows, err := storedFacts[receipts.Token](in, receipts.KindToken, "")
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		token := &Token{Token: r.fact}
		if !wanted(token.Token) {
			continue
		}
		if _, err := l.authenticate(r.row); err != nil {
			return nil, err
		}
		if token.State, err = l.tokenState(in, token.Token); err != nil {
			return nil, err
		}
		found = append(found, token)
	}
	slices.SortFunc(found, func(a, b *Token) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return found, nil
}

// RevokeTokens ends the token with this id, or every token with this name, and returns them.
func (l *Ledger) RevokeTokens(idOrName, actor string) (found []*Token, err error) {
	err = l.writeFacts(func(tx querier, h *head) error {
		if found, err = l.tokens(tx, func(t receipts.Token) bool { return t.ID == idOrName || t.Name == idOrName }); err != nil {
			return err
		}
		if len(found) == 0 {
			// What was given may be a secret, so it is not repeated.
			return fault.New(fault.NotFound, "no token has that id or name").WithHint("`cap tokens list` shows them")
		}
		for _, token := range found {
			if token.State == Revoked {
				continue
			}
			token.State = Revoked
			revocation := receipts.TokenRevocation{TokenID: token.ID, Actor: actor, At: time.Now().UTC()}
			if err := l.appendFact(tx, h, receipts.KindTokenRevocation, token.ID, revocation); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}
