package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/index"
)

const manyContracts = 100_000

func findCases() []benchCase {
	find := func(name, what, request, first string) benchCase {
		return benchCase{
			name: name, what: "`cap find` over 100,000 contracts, " + what, peer: "`cap version`", target: 3, turns: 200,
			sides: func(s *stage) (side, side) {
				find := s.command(s.cap, "find", request, "--ability-index", s.largeIndex())
				listing := s.keep(find.run())
				if lines := strings.Split(listing, "\n"); len(lines) != 11 || !strings.HasPrefix(lines[1], first) {
					s.check(fmt.Errorf("%q should give ten matches, led by %s:\n%s", request, first, listing))
				}
				return find.printing(listing), s.version()
			},
		}
	}
	return []benchCase{
		find("find", "a typical request", "convert YAML to JSON", "yaml/to-json"),
		find("find-common", "words that most of them have", "parse and validate a list of values in a text file, and return the data as a string", "pkg"),
	}
}

// largeIndex has descriptions of 20 words, drawn by Zipf's law from 50,000 of which the commonest are real.
func (s *stage) largeIndex() string {
	return s.once("index", func() (string, error) {
		common := strings.Fields("return value text data file list string convert parse validate object name json number format extract check remove find date")
		random := rand.New(rand.NewPCG(1, 2))
		zipf := rand.NewZipf(random, 1.2, 2, 50_000)
		words := func(count int, separator string) string {
			drawn := make([]string, count)
			for i := range drawn {
				if n := int(zipf.Uint64()); n < len(common) {
					drawn[i] = common[n]
				} else {
					drawn[i] = fmt.Sprint("w", n)
				}
			}
			return strings.Join(drawn, separator)
		}
		file := new(index.File)
		for i := range manyContracts {
			id := fmt.Sprintf("pkg%d/%s", i, words(2, "-"))
			file.Contracts = append(file.Contracts, &index.Contract{
				SpecVersion: index.SpecVersion, ID: id, Version: "1.0.0", Name: words(3, " "),
				Description: words(10, " ") + ". " + words(10, " "), Tags: []string{words(1, "")},
				Input:    json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`),
				Metadata: index.Metadata{Locator: fmt.Sprint("pypi:pkg", i), Symbol: "run", Digest: digest.FromString(id)},
			})
		}
		_, err := file.Write(s.path("index.json"), "")
		return s.path("index.json"), err
	})
}
