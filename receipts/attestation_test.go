package receipts

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

func TestAnAttestationMayBeReformatted(t *testing.T) {
	h := rotated()
	var indented bytes.Buffer
	must(0, json.Indent(&indented, h.attest(5), "", "  "))
	if report, err := Verify(&indented, trusting(h.keys[0])); err != nil || report.Receipt.Actor != "b <&>" {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestAnEditedAttestationFails(t *testing.T) {
	h, random := rotated(), rand.New(rand.NewPCG(8, 1))
	for range 200 {
		var sealed envelope
		must(0, json.Unmarshal(h.attest(5), &sealed))
		part := [][]byte{sealed.Payload, sealed.Payload, sealed.Signatures[0].Sig}[random.IntN(3)]
		part[random.IntN(len(part))] ^= 1 << random.IntN(8)
		wantFault(t, check(must(json.Marshal(sealed)), trusting(h.keys[random.IntN(3)])), fault.Integrity, "")
	}
}

// Other readers match names exactly, and some take the first of two.
func TestAnAttestationHasOnePayload(t *testing.T) {
	h := rotated()
	rest := bytes.TrimPrefix(h.attest(5), []byte(`{"payload":`))
	for _, start := range []string{`{"payload":"Zm9yZ2Vk","Payload":`, `{"payload":"Zm9yZ2Vk","p\u0061yload":`, `{"receipt":{"state":"completed"},"payload":`} {
		wantFault(t, check(append([]byte(start), rest...), trusting(h.keys[0])), fault.Integrity, "damaged")
	}
}

// In each of these, the envelope's signature is good.
func TestAnAttestationMustProveWhatItSays(t *testing.T) {
	h := rotated()
	trust := trusting(h.keys[0])
	for text, change := range map[string]func(*Proof){
		"does not lead to the checkpoint": func(p *Proof) { p.Record = newHistory(1).add(2, "x").records[1] },
		"not what was signed":             func(p *Proof) { p.Index = 2 },
		"3 keys, and 1 rotations":         func(p *Proof) { p.Rotations = p.Rotations[1:] },
		"rotation 1 of the proof is bad":  func(p *Proof) { p.Rotations[0] = newHistory(1).add(3, "a").rotate(9).records[3] },
	} {
		proof := h.proof(1)
		change(&proof)
		wantFault(t, check(must(proof.Attest(h.signer)), trust), fault.Integrity, text)
	}
	byRetired := newHistory(1).rotate(2).signWith(1).add(1, "x").signWith(2)
	wantFault(t, check(byRetired.attest(1), trust), fault.Integrity, "record 1 ")
	wantFault(t, check(must(h.proof(1).Attest(newHistory(1).signer)), trust), fault.Integrity, "is not what test-log+")

	var sealed envelope
	must(0, json.Unmarshal(h.attest(1), &sealed))
	for _, part := range []string{`"actor":"a`, `"sha256":"00`} {
		payload := bytes.Replace(sealed.Payload, []byte(part), []byte(part+"1"), 1)
		signature := must(h.signer.Sign(preAuthenticate(statementPayloadType, payload)))
		wantFault(t, check(must(json.Marshal(envelope{payload, statementPayloadType, []envelopeSignature{{signature}}})), trust), fault.Integrity, "says other things")
	}
}

func TestAnAttestationAndAKeptCheckpoint(t *testing.T) {
	h := newHistory(1).add(3, "a")
	trust := trusting(h.keys[0])
	must(0, check(h.attest(1), trust, h.checkpoint()))
	wantFault(t, check(h.attest(1), trust, newHistory(1).add(3, "x").checkpoint()), fault.Integrity, "rewritten")
	wantFault(t, check(h.attest(1), trust, newHistory(1).add(2, "a").checkpoint()), fault.Usage, "cannot be compared")
}

// Users keep these for years, so every release must verify them as they are.
func TestFormat1ExportsStillVerify(t *testing.T) {
	h := rotated()
	for name, written := range map[string][]byte{"rotated.bundle": h.bundle(), "rotated.intoto.json": h.attest(5)} {
		golden := must(os.ReadFile("testdata/format1/" + name))
		if err := check(golden, trusting(h.keys[0])); err != nil || !bytes.Equal(written, golden) {
			t.Errorf("%s: %v; it is now written as\n%s", name, err, written)
		}
	}
}
