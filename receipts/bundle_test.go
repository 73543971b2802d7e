package receipts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"

	"github.com/capbroker/capbroker/fault"
)

func TestAnyOneKeyVerifiesTheWholeLog(t *testing.T) {
	h := rotated()
	for _, key := range h.keys {
		nameless := Trust{Keys: must(ReadKeys(strings.NewReader(must(ParseKey(key)).PEM())))}
		for _, trust := range []Trust{trusting(key), nameless} {
			for _, exported := range [][]byte{h.bundle(), h.attest(0), h.attest(4), h.attest(10)} {
				report, err := Verify(bytes.NewReader(exported), trust)
				if err != nil || report.Records != 11 || report.TrustedKey != key || report.Key != h.keys[2] {
					t.Errorf("%+v, %v", report, err)
				}
			}
		}
	}
	stranger := Trust{Keys: []Key{{public: must(ParseKey(newHistory(9).keys[0])).public}}}
	for _, trust := range []Trust{{}, stranger} {
		wantFault(t, check(h.bundle(), trust), fault.Integrity, "not a trusted key")
		wantFault(t, check(h.attest(0), trust), fault.Integrity, "not a trusted key")
	}
}

func TestARetiredKeySignsNoLaterHistory(t *testing.T) {
	keys := rotated().keys
	retired := func() *history { return newHistory(1).add(3, "a").rotate(2) }
	carriesOn := retired().signWith(1).add(1, "x")
	carriesOn.keys = keys[:1]
	for text, c := range map[string]struct {
		forged  *history
		trusted []string
	}{
		"record 4 of the receipt log is bad: it names another key": {retired().signWith(1).add(1, "x").signWith(2).add(1, "b"), keys[:1]},
		"is not signed by its current key":                         {retired().signWith(1), keys[1:2]},
		"record 3 of the receipt log is bad: it retires the key":   {carriesOn, keys[:1]},
		"record 3 of the receipt log is bad: it does not hand over": {
			&history{retired().signWith(9).signer, []string{keys[0], newHistory(9).keys[0]}, retired().tree, retired().records, nil}, keys[:1],
		},
		"no record hands the log over":  {newHistory(1).add(3, "a").claim(9), keys[:1]},
		"never reaches the trusted key": {newHistory(1).add(3, "a").rotate(9).add(1, "x"), keys[:2]},
		// A stranger can hand over to the trusted key, but cannot take the log back.
		"record 2 of the receipt log is bad: it names another key": {newHistory(9).add(1, "x").rotate(2).signWith(9).rotate(8), keys[1:2]},
	} {
		wantFault(t, check(c.forged.bundle(), trusting(c.trusted...)), fault.Integrity, text)
	}
}

func TestAKeyThatNamesNoLogIsOfEveryLog(t *testing.T) {
	keys := rotated().keys
	named := trusting(keys[:2]...).Keys
	nameless := []Key{{public: named[0].public}, {public: named[1].public}}
	// A thief can also give its log another name, which only a key with a name would show.
	secret, key, _ := note.GenerateKey(rand.NewChaCha8([32]byte{1}), "renamed")
	forks := []*history{newHistory(1).add(4, "x"), (&history{signer: must(note.NewSigner(secret)), keys: []string{key}}).add(4, "x")}
	for _, given := range [][]Key{nameless, {nameless[0], named[1]}, {named[0], nameless[1]}} {
		must(0, check(rotated().bundle(), Trust{Keys: given}))
		for _, fork := range forks {
			wantFault(t, check(fork.bundle(), Trust{Keys: given}), fault.Integrity, "trusted key")
			wantFault(t, check(fork.attest(0), Trust{Keys: given}), fault.Integrity, "trusted key")
		}
	}
}

func TestEveryByteOfABundleIsCovered(t *testing.T) {
	h, random := newHistory(1).add(1, "a").rotate(2).add(1, "b"), rand.New(rand.NewPCG(5, 1))
	genuine := h.bundle()
	for at := range len(genuine) - 1 {
		edited := bytes.Clone(genuine)
		switch random.IntN(3) {
		case 0:
			edited[at] ^= 1 << random.IntN(8)
		case 1:
			edited = slices.Delete(edited, at, at+1)
		default:
			edited = slices.Insert(edited, at, byte(' '+random.IntN(95)))
		}
		err := check(edited, trusting(h.keys[at%2]))
		if line := bytes.Count(genuine[:at], []byte("\n")); line > 0 {
			wantFault(t, err, fault.Integrity, fmt.Sprintf("record %d ", line-1))
		} else if err == nil {
			t.Fatalf("this header verified: %.600s", edited)
		}
	}
}

func TestABundlesFirstBadRecordIsNamed(t *testing.T) {
	h, random := rotated(), rand.New(rand.NewPCG(6, 1))
	for i := range len(h.records) - 1 {
		j, records := i+1+random.IntN(len(h.records)-1-i), func() [][]byte { return slices.Clone(h.records) }
		swapped := records()
		swapped[i], swapped[j] = swapped[j], swapped[i]
		for _, damaged := range [][][]byte{swapped, slices.Delete(records(), i, i+1), slices.Insert(records(), i, h.records[j]), h.records[:i]} {
			wantFault(t, check(bundleOf(h.head(), damaged), trusting(h.keys[random.IntN(3)])), fault.Integrity, fmt.Sprintf("record %d ", i))
		}
	}
	tooLong := [][]byte{h.records[0], h.records[1], make([]byte, maxRecordBytes+3)}
	wantFault(t, check(bundleOf(h.head(), tooLong), trusting(h.keys[0])), fault.Integrity, "record 2 ")
}

// The keeper of the log has every key, so only what was kept elsewhere can tell.
func TestAKeptCheckpointExposesTheKeeper(t *testing.T) {
	const size = 9
	grow := func(n, changed int) *history {
		h := newHistory(1)
		for i := range n {
			if i == 4 {
				h.rotate(2)
			} else {
				h.add(1, fmt.Sprint(i == changed))
			}
		}
		return h
	}
	trust, random := trusting(newHistory(1).keys[0]), rand.New(rand.NewPCG(7, 1))
	for keptAt := range size + 1 {
		kept := grow(keptAt, -1).checkpoint()
		for n := range size + 1 {
			if err := check(grow(n, -1).bundle(), trust, kept); n < keptAt {
				wantFault(t, err, fault.Integrity, fmt.Sprintf("record %d of the receipt log is missing", n))
			} else if err != nil {
				t.Errorf("%d records do not extend %d: %v", n, keptAt, err)
			}
		}
		changed := []int{0, 1, 2, 3, 5, 6, 7, 8}[random.IntN(8)]
		if err := check(grow(size, changed).bundle(), trust, kept); changed < keptAt {
			wantFault(t, err, fault.Integrity, "history was rewritten")
		} else if err != nil {
			t.Errorf("a change at %d broke the checkpoint of %d: %v", changed, keptAt, err)
		}
	}
	wantFault(t, check(grow(size, 6).bundle(), trust, grow(8, -1).checkpoint(), grow(5, -1).checkpoint()), fault.Integrity, "between records 5 and 7")
	wantFault(t, check(grow(size, -1).bundle(), trust, grow(7, -1).signWith(1).checkpoint()), fault.Integrity, "the log's key at that size")
}

func TestABundleMayPassThroughWindows(t *testing.T) {
	h := rotated()
	saved := append(bytes.ReplaceAll(h.bundle(), []byte("\n"), []byte("\r\n")), "\r\n"...)
	wide := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(saved))
	for _, bundle := range [][]byte{append([]byte("\ufeff"), saved...), wide, bytes.TrimSpace(saved)} {
		if err := check(bundle, trusting(h.keys[0])); err != nil {
			t.Errorf("%.20q: %v", bundle, err)
		}
	}
}

func TestWhatIsNotTamperingIsNotCalledSo(t *testing.T) {
	h, broken := rotated().add(30, "d"), errors.New("the disk failed")
	if _, err := Verify(io.MultiReader(bytes.NewReader(h.bundle()[:9000]), iotest.ErrReader(broken)), trusting(h.keys[0])); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	wantFault(t, check([]byte(`{"bundle":2,"keys":7}`), Trust{}), fault.Unsupported, "format 2")
}

// FuzzVerify edits genuine exports. Given whole ones, the fuzzer spends its time minimizing them.
func FuzzVerify(f *testing.F) {
	h := newHistory(1).add(1, "a").rotate(2)
	exports, trust, checkpoint := map[bool][]byte{false: h.bundle(), true: h.attest(0)}, trusting(h.keys[0]), h.head().Checkpoint
	f.Add(false, uint16(0), uint16(0), []byte("\ufeff"))
	f.Add(true, uint16(1), uint16(0), []byte(`"payload":"",`))
	f.Fuzz(func(t *testing.T, attestation bool, at, cut uint16, insert []byte) {
		genuine := exports[attestation]
		from := int(at) % len(genuine)
		edited := slices.Concat(genuine[:from], insert, genuine[min(from+int(cut), len(genuine)):])
		report, err := Verify(bytes.NewReader(edited), trust)
		if err != nil {
			return
		}
		if report.Checkpoint != checkpoint || !attestation && !bytes.Equal(bytes.Join(bytes.Fields(bytes.TrimPrefix(edited, []byte("\ufeff"))), nil), bytes.Join(bytes.Fields(genuine), nil)) {
			t.Errorf("accepted %q as %+v", edited, report)
		}
	})
}
