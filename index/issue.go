package index

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
)

// IssueSuffix, after a signed index's name, names the signed statement of when it
// was issued. That is a file of its own because format 1 allows no further key.
const IssueSuffix = ".issued"

// issue orders the indexes of one location. Its time is the publisher's, and is
// never compared with the reader's clock.
type issue struct {
	Index     digest.Digest `json:"index"`
	Issued    string        `json:"issued"`
	Signature string        `json:"signature"`
}

// message is not JSON, so its signature cannot pass for that of an index.
func (i issue) message() []byte {
	return []byte("cap-index-issued " + string(i.Index) + " " + i.Issued)
}

// at is the zero time if there is no statement.
func (i issue) at() time.Time {
	at, _ := time.Parse(time.RFC3339, i.Issued)
	return at
}

func (i issue) signer(keys keyring) digest.Digest {
	return keys.signer(i.message(), []byte(i.Signature))
}

func readIssue(name string) (i issue, _ error) {
	saved, err := readSaved(name)
	if err != nil {
		return i, err
	}
	return i, json.Unmarshal(saved, &i)
}

func (i issue) write(name string) error {
	encoded, _ := json.Marshal(i)
	return renameio.WriteFile(name, append(encoded, '\n'), 0o644)
}

// nextIssue follows the one that it replaces, even if the clock has gone back.
func nextIssue(name string, index digest.Digest, keyFile string) (issue, error) {
	at := time.Now()
	if last, _ := readIssue(name + IssueSuffix); !at.After(last.at()) {
		at = last.at().Add(time.Microsecond)
	}
	next := issue{Index: index, Issued: at.UTC().Format(time.RFC3339Nano)}
	signature, err := sign(next.message(), keyFile)
	next.Signature = signature
	return next, err
}

// seenPath is the same under another login, which does not make it another index.
func (o Options) seenPath(location string) string {
	if u, err := url.Parse(location); err == nil && isURL(location) {
		u.User = nil
		location = u.String()
	}
	return filepath.Join(cmp.Or(o.Seen, filepath.Join(o.Cache, "seen")), digest.FromString(location).Encoded())
}

// unlessRolledBack runs accept unless a later index has been seen at the table's
// location. A statement that is absent, unsigned or of other bytes makes an index
// the oldest, so withholding it gains nothing.
func (t *table) unlessRolledBack(keys keyring, beside sibling, accept func() error) error {
	if len(keys) == 0 {
		return accept()
	}
	var offered issue
	saved, unread := beside(IssueSuffix)
	if unread != nil || json.Unmarshal(saved, &offered) != nil || offered.Index != t.Source.Digest || offered.signer(keys) == "" {
		offered = issue{}
	}
	if err := os.MkdirAll(filepath.Dir(t.seen), 0o700); err != nil {
		return err
	}
	return filelock.InTurn(filepath.Dir(t.seen), func() error {
		newest, err := readIssue(t.seen)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fault.New(fault.Integrity, "the record of the newest index seen at %s is damaged: %w", t.Source.Location, err).
				WithHint("delete %s to accept the index that is there now", t.seen)
		}
		// What a key said no longer counts once that key is not trusted.
		if newest.signer(keys) == "" {
			newest = issue{}
		}
		switch {
		case offered.at().After(newest.at()):
			if err := offered.write(t.seen); err != nil {
				return err
			}
		case newest.Index == "" || newest.Index == t.Source.Digest:
		case fault.Is(unread, fault.Unavailable):
			return unread
		default:
			return t.rolledBack(offered, newest)
		}
		return accept()
	})
}

func (t *table) rolledBack(offered, newest issue) error {
	when := "was issued at " + offered.Issued
	if offered.Issued == "" {
		when = "has no valid " + IssueSuffix + " file beside it"
	}
	return fault.New(fault.Integrity, "the index %s may have been rolled back: it %s, and one issued at %s has been seen there", t.Source.Location, when, newest.Issued).
		WithHint("if that is meant, its publisher builds it again with `cap index build --key` and serves the %s file too, or you delete %s", IssueSuffix, t.seen)
}
