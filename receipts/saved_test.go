package receipts

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

// asSaved returns a text as editors, mail and shells leave it.
func asSaved(text string) []string {
	return []string{
		text, strings.TrimSpace(text), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "# kept on Monday\n\n" + text,
		strings.ReplaceAll(text, "\n", "\r"),
		strings.ReplaceAll(text, "\n", " \n\n\t"), strings.ReplaceAll(text, "\n\n", "\n"), strings.ReplaceAll(text, " ", "\u00a0"),
	}
}

func TestReadKeys(t *testing.T) {
	keys := trusting(rotated().keys...).Keys
	documents := `{"key":"` + keys[0].text + `"}` + string(must(json.Marshal(map[string]string{"key": keys[1].PEM()}))) + `{"key":"` + keys[2].text + `"}`
	for _, saved := range append(asSaved(keys[0].text+"\n"+keys[1].PEM()+keys[2].text+"\n"), documents) {
		if read, err := ReadKeys(strings.NewReader(saved)); err != nil || !slices.EqualFunc(read, keys, Key.admits) {
			t.Errorf("%q gave %v, %v", saved, read, err)
		}
	}
	for saved, text := range map[string]string{
		"\n# nothing\n":                       "holds no key",
		"\n" + keys[0].text[:40]:              "line 2",
		"PRIVATE+KEY+a+b+c":                   "secret key",
		keys[0].PEM()[:60]:                    "damaged",
		`{"root":"x"}`:                        `has a "key"`,
		strings.Repeat("\n", maxSavedBytes+1): "over 16 MiB",

		"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----": "not an Ed25519",
	} {
		_, err := ReadKeys(strings.NewReader(saved))
		wantFault(t, err, fault.Usage, text)
	}
}

func TestReadCheckpoints(t *testing.T) {
	h := rotated()
	first, second := newHistory(1).add(2, "a").checkpoint(), h.checkpoint()
	documents := string(must(json.MarshalIndent(first, "", " "))) + string(must(h.head().BundleHeader()))
	for _, saved := range append(asSaved(first.Note+second.Note), documents, "\ufeff"+first.Note+"\ufeff"+second.Note) {
		if read, err := ReadCheckpoints(strings.NewReader(saved)); err != nil || !slices.Equal(read, []Checkpoint{first, second}) {
			t.Errorf("%q gave %v, %v", saved, read, err)
		}
	}
	cosigned := second.Note + "— witness AAAAAAAAAAAA\n"
	must(0, check(h.bundle(), trusting(h.keys[0]), must(ReadCheckpoints(strings.NewReader(cosigned)))...))

	unsigned, _, _ := strings.Cut(second.Note, "—")
	for saved, text := range map[string]string{
		"":                    "holds no checkpoint",
		first.Note + unsigned: "line 6",
		// The one without a signature must not hide the next.
		unsigned + first.Note:                            "line 1",
		strings.Replace(first.Note, "—", "-", 1):         "starts with —",
		strings.Replace(first.Note, "\n2\n", "\nx\n", 1): "not a size",
	} {
		_, err := ReadCheckpoints(strings.NewReader(saved))
		wantFault(t, err, fault.Usage, text)
	}
}

func FuzzReadKeys(f *testing.F) {
	key := must(ParseKey(newHistory(1).keys[0]))
	f.Add(key.text + "\n" + key.PEM())
	f.Fuzz(func(t *testing.T, saved string) {
		keys, _ := ReadKeys(strings.NewReader(saved))
		for _, key := range keys {
			if again, err := ReadKeys(strings.NewReader(key.String())); err != nil || !again[0].admits(key) {
				t.Errorf("%s does not read back: %v", key, err)
			}
		}
	})
}

func FuzzReadCheckpoints(f *testing.F) {
	h := rotated()
	genuine, key := h.checkpoint(), must(ParseKey(h.keys[2]))
	f.Add(genuine.Note + genuine.Note)
	f.Fuzz(func(t *testing.T, saved string) {
		checkpoints, _ := ReadCheckpoints(strings.NewReader(saved))
		for _, c := range checkpoints {
			if c.signedBy(key) && (c.Size != genuine.Size || c.Root != genuine.Root) {
				t.Errorf("accepted %+v", c)
			}
		}
	})
}
