package receipts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/mod/sumdb/note"

	"github.com/capbroker/capbroker/fault"
)

// PredicateType is the in-toto type of an attestation of a receipt.
const PredicateType = "https://github.com/capbroker/capbroker/receipt/v1"

const (
	statementType        = "https://in-toto.io/Statement/v1"
	statementPayloadType = "application/vnd.in-toto+json"

	// An attestation holds its receipt twice, in base64.
	maxAttestationBytes = 4 * maxRecordBytes
)

// envelope is DSSE's.
type envelope struct {
	Payload     []byte              `json:"payload"`
	PayloadType string              `json:"payloadType"`
	Signatures  []envelopeSignature `json:"signatures"`
}

type envelopeSignature struct {
	Sig []byte `json:"sig"`
}

type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     predicate `json:"predicate"`
}

type subject struct {
	Name   string                      `json:"name"`
	Digest map[digest.Algorithm]string `json:"digest"`
}

type predicate struct {
	Receipt json.RawMessage `json:"receipt"`
	Proof   Proof           `json:"proof"`
}

// Attest returns the proof of a receipt as an in-toto statement about the
// receipt's artifact, in a DSSE envelope. The signer is the last of the proof's keys.
func (p Proof) Attest(signer note.Signer) ([]byte, error) {
	record, err := ParseRecord(p.Record)
	if err != nil {
		return nil, BadRecord(p.Index, err.Error())
	}
	payload, _, err := p.statement(record)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(preAuthenticate(statementPayloadType, payload))
	if err != nil {
		return nil, fmt.Errorf("sign the attestation: %w", err)
	}
	return encodeLine(envelope{payload, statementPayloadType, []envelopeSignature{{signature}}})
}

// statement follows from the proof alone, so a verifier makes it again and compares.
func (p Proof) statement(record Record) ([]byte, *Receipt, error) {
	receipt := new(Receipt)
	if record.Kind != KindReceipt || json.Unmarshal(record.Payload, receipt) != nil {
		return nil, nil, BadRecord(record.Index, "it is not a receipt")
	}
	artifact := receipt.ImmutableArtifact
	algorithm, sum, pinned := strings.Cut(artifact[strings.LastIndex(artifact, "@")+1:], ":")
	if !pinned {
		return nil, nil, BadRecord(record.Index, "its artifact has no digest")
	}
	about := subject{artifact, map[digest.Algorithm]string{digest.Algorithm(algorithm): sum}}
	encoded, err := encodeLine(statement{statementType, []subject{about}, PredicateType, predicate{record.Payload, p}})
	return encoded, receipt, err
}

// encodeLine leaves a raw message's bytes as they are, which json.Marshal does not.
func encodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// readEnvelope takes each member once, by its exact name, and no other. With
// json.Unmarshal, one file could show this reader one payload and jq another.
func readEnvelope(saved []byte) (sealed envelope, ok bool) {
	unread := map[json.Token]any{"payload": &sealed.Payload, "payloadType": &sealed.PayloadType, "signatures": &sealed.Signatures}
	decoder := json.NewDecoder(bytes.NewReader(saved))
	if start, _ := decoder.Token(); start != json.Delim('{') || !json.Valid(saved) {
		return sealed, false
	}
	for decoder.More() {
		name, _ := decoder.Token()
		if into := unread[name]; into == nil || decoder.Decode(into) != nil {
			return sealed, false
		}
		delete(unread, name)
	}
	return sealed, sealed.PayloadType == statementPayloadType
}

func verifyAttestation(saved []byte, trust Trust) (Report, error) {
	var claimed statement
	sealed, ok := readEnvelope(saved)
	if !ok {
		return Report{}, fault.New(fault.Integrity, "it is not a bundle or an attestation, or is a damaged one").
			WithHint("`cap receipts export` makes those; its NDJSON and CSV carry no proof")
	}
	if json.Unmarshal(sealed.Payload, &claimed) != nil || claimed.PredicateType != PredicateType {
		return Report{}, fault.New(fault.Integrity, "the attestation is damaged, or is not of the type %s", PredicateType)
	}
	record, report, err := claimed.Predicate.Proof.verify(trust)
	if err != nil {
		return Report{}, err
	}
	key, err := ParseKey(report.Key)
	if err != nil {
		return Report{}, err
	}
	message := preAuthenticate(statementPayloadType, sealed.Payload)
	if !slices.ContainsFunc(sealed.Signatures, func(s envelopeSignature) bool { return key.verifier.Verify(message, s.Sig) }) {
		return Report{}, fault.New(fault.Integrity, "the attestation is not what %s signed", key.id())
	}
	implied, receipt, err := claimed.Predicate.Proof.statement(record)
	if err != nil {
		return Report{}, err
	}
	if !bytes.Equal(implied, sealed.Payload) {
		return Report{}, fault.New(fault.Integrity, "the attestation says other things than record %d, which it proves", record.Index)
	}
	report.Receipt = receipt
	return report, nil
}
