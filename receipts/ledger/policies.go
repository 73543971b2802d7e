package ledger

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// A policy record's subject is its number and the start of its digest. So one step
// in the index of ids tells whether a policy is the newest, and no record is read.

//go:embed sql/newest_policy.sql
var newestPolicySQL string

// newestPolicy gives an empty subject if the log has no policy.
func newestPolicy(in querier) (subject string, err error) {
	return recall(in, factKey{kind: receipts.KindPolicy}, func() (id string, err error) {
		if err = in.QueryRow(newestPolicySQL).Scan(&id); errors.Is(err, sql.ErrNoRows) {
			err = nil
		}
		return strings.TrimPrefix(id, factID(receipts.KindPolicy, "")), err
	})
}

// RecordPolicy appends a policy whose bytes have the digest sum, unless it is the log's newest.
func (l *Ledger) RecordPolicy(sum digest.Digest, path string, source []byte) error {
	suffix := "-" + shortDigest(string(sum))
	if newest, err := newestPolicy(l.facts()); err != nil || strings.HasSuffix(newest, suffix) {
		return l.explain(err)
	}
	change := receipts.PolicyChange{Digest: sum, Path: path, Bytes: source, At: time.Now().UTC()}
	if utf8.Valid(source) {
		change.Text, change.Bytes = string(source), nil
	}
	return l.writeFacts(func(tx querier, h *head) error {
		newest, err := newestPolicy(tx)
		if err != nil || strings.HasSuffix(newest, suffix) {
			return err
		}
		count := 0
		if newest != "" {
			previous, err := readFact[receipts.PolicyChange](l, receipts.KindPolicy, newest)
			if previous == nil {
				return cmp.Or[error](err, fault.New(fault.Integrity, "the record of the last policy is misfiled"))
			}
			number, _, _ := strings.Cut(newest, "-")
			count, _ = strconv.Atoi(number)
			change.Previous = previous.Digest
		}
		return l.appendFact(tx, h, receipts.KindPolicy, fmt.Sprintf("%09d%s", count+1, suffix), change)
	})
}

// Policy returns the newest record of the policy whose digest starts with prefix.
func (l *Ledger) Policy(ctx context.Context, prefix string) (*receipts.PolicyChange, error) {
	var found *receipts.PolicyChange
	for fact, err := range l.Facts(ctx, FactQuery{Filter: Filter{Policy: []string{prefix}}}) {
		change := new(receipts.PolicyChange)
		if err == nil {
			err = json.Unmarshal(fact.Payload, change)
		}
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			found = change
		case found.Digest != change.Digest:
			return nil, fault.New(fault.Usage, "more than one policy's digest starts with %q", prefix).WithHint("give more of it")
		}
	}
	if found == nil {
		return nil, fault.New(fault.NotFound, "the log has no policy whose digest starts with %.80q", prefix).
			WithHint("`cap receipts records --kind policy` lists them")
	}
	return found, nil
}
