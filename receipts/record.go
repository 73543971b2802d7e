package receipts

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
)

// PayloadType is the DSSE payload type under which a record is signed. It keeps
// a record's signature from passing for anything else that the key signs.
const PayloadType = "application/vnd.cap.record+json"

// KindReceipt is the kind of a record whose payload is a Receipt. Readers skip
// kinds that they do not know; verification covers them all.
const KindReceipt = "receipt"

// Record is one leaf of the log. It is stored as one line of canonical JSON:
//
//	{"format":1,"id":…,"index":…,"key":…,"kind":…,"payload":{…},"prev":…,"signature":…}
type Record struct {
	ID    string
	Index int64
	// Key is the signed-note key hash of the key that signed the record.
	Key  uint32
	Kind string
	// Payload is canonical JSON.
	Payload []byte
	// Prev is the leaf hash of the record before, or zero. Through it, one good
	// signature vouches for every earlier record.
	Prev tlog.Hash

	unsigned  []byte // the stored bytes before signatureMember
	signature []byte // in base64
}

const (
	recordStart     = `{"format":1,"id":"`
	prevMember      = `,"prev":"`
	signatureMember = `,"signature":"`
	recordEnd       = `"}`

	// maxRecordBytes keeps out of a log what the reader of its bundle would refuse.
	maxRecordBytes = MaxBytes + 1<<20

	// recordOverhead is more than a record adds to its payload.
	recordOverhead = 512

	maxWord      = 64
	signatureLen = (ed25519.SignatureSize + 2) / 3 * 4
	trailerLen   = len(prevMember) + 2*tlog.HashSize + len(`"`) + len(signatureMember) + signatureLen + len(recordEnd)
)

// Sign returns the record as it is stored, with signer's key hash for Key.
func (r Record) Sign(signer note.Signer) ([]byte, error) {
	if !isWord(r.ID) || !isWord(r.Kind) {
		return nil, fault.New(fault.Usage, "a record's id and kind are 1 to %d of a-z, 0-9 and -", maxWord)
	}
	r.unsigned = fmt.Appendf(make([]byte, 0, len(r.Payload)+recordOverhead), recordStart+`%s","index":%d,"key":"%08x","kind":"%s","payload":`,
		r.ID, r.Index, signer.KeyHash(), r.Kind)
	r.unsigned = fmt.Appendf(append(r.unsigned, r.Payload...), prevMember+`%x"`, r.Prev[:])
	if len(r.unsigned)+trailerLen > maxRecordBytes {
		return nil, fault.New(fault.TooLarge, "record %s is over %d bytes", r.ID, maxRecordBytes)
	}
	signature, err := signer.Sign(r.message())
	if err != nil {
		return nil, fmt.Errorf("sign record %d: %w", r.Index, err)
	}
	stored := base64.StdEncoding.AppendEncode(append(r.unsigned, signatureMember...), signature)
	return append(stored, recordEnd...), nil
}

// SignedBy reports whether key signed a record that ParseRecord returned.
func (r Record) SignedBy(key note.Verifier) bool {
	signature, err := base64.StdEncoding.Strict().AppendDecode(nil, r.signature)
	return err == nil && key.Verify(r.message(), signature)
}

// message is DSSE's pre-authentication encoding of the record without its
// signature member.
func (r Record) message() []byte {
	return preAuthenticate(PayloadType, r.unsigned, []byte("}"))
}

// preAuthenticate returns what DSSE signs, for a payload in parts.
func preAuthenticate(payloadType string, payload ...[]byte) []byte {
	size := 0
	for _, part := range payload {
		size += len(part)
	}
	return slices.Concat(slices.Insert(payload, 0, fmt.Appendf(nil, "DSSEv1 %d %s %d ", len(payloadType), payloadType, size))...)
}

var errNotRecord = errors.New("it is not a record of format 1")

// ParseRecord splits a stored record, and authenticates nothing. The result
// shares memory with stored. Canonical JSON fixes where each member lies, so
// the payload is never scanned and a log verifies at the speed of hashing.
func ParseRecord(stored []byte) (Record, error) {
	split := len(stored) - trailerLen
	if split < 0 {
		return Record{}, errNotRecord
	}
	rest, ok := bytes.CutPrefix(stored[:split], []byte(recordStart))
	until := func(separator string) []byte {
		field, after, found := bytes.Cut(rest, []byte(separator))
		rest, ok = after, ok && found
		return field
	}
	id, index, key, kind := until(`","index":`), until(`,"key":"`), until(`","kind":"`), until(`","payload":`)
	r := Record{ID: string(id), Kind: string(kind), Payload: rest}

	rest = stored[split:]
	stray, prev := until(prevMember), until(`"`+signatureMember)
	r.signature = until(recordEnd)
	if !ok || len(stray)+len(rest) != 0 || len(prev) != 2*tlog.HashSize || !isWord(r.ID) || !isWord(r.Kind) {
		return Record{}, errNotRecord
	}
	r.unsigned = stored[:len(stored)-len(signatureMember)-signatureLen-len(recordEnd)]

	position, indexErr := strconv.ParseUint(string(index), 10, 63)
	keyHash, keyErr := strconv.ParseUint(string(key), 16, 32)
	_, prevErr := hex.Decode(r.Prev[:], prev)
	if indexErr != nil || keyErr != nil || prevErr != nil {
		return Record{}, errNotRecord
	}
	r.Index, r.Key = int64(position), uint32(keyHash)
	return r, nil
}

// isWord reports whether s can be an id or a kind: JSON never escapes one.
func isWord(s string) bool {
	for _, c := range []byte(s) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' {
			return false
		}
	}
	return s != "" && len(s) <= maxWord
}
