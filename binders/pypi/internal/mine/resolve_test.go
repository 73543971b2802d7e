package mine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestResolveFinds(t *testing.T) {
	shop(t, "").expect(t, map[string]string{
		"loads":                  "shop:loads",     // the top level beats shop.text.loads
		"join":                   "shop.text:join", // which beats what the top level merely imports
		"clash":                  "shop.text:clash",
		"buried":                 "shop._impl:buried",
		"decorated":              "shop.text:decorated", // one object under two paths
		"compute":                "shop:compute",
		"shop.compute.beside":    "shop.compute:beside",
		"text.twin":              "shop.text:twin",
		"shop.numbers:twin":      "shop.numbers:twin",
		"Client.close":           "shop:Client.close",
		"Client.balance":         "shop:Client.balance",
		"Settings.fromkeys":      "shop:Settings.fromkeys",
		"deferred":               "shop.lazy:deferred",
		"shop.forward.buried":    "shop.forward:buried",
		"shop.generated.paint_x": "shop.generated:paint_x", // only running it would tell
		"shop.ring_a.from_b":     "shop.ring_a:from_b",
		"spaced":                 "spaces.inner:spaced",
		"spaces.outer.neighbour": "spaces.outer:neighbour",
		"basics.other":           "basics:other",
		"café":                   "shop.latin:café",
	})
}

func TestResolveRefuses(t *testing.T) {
	shop(t, "").expect(t, map[string]string{
		"laods":                `!corner-store has no "laods" (nearest: shop.loads`,
		"twin":                 "!it could be shop.text.twin, shop.numbers.twin",
		"Client.clsoe":         "!nearest: shop.Client.close",
		"Clinet.close":         "!nearest: shop.Client",
		"ping":                 "!nearest: shop._client.Client.ping",
		"shop.txet.join":       "!nearest: shop.text",
		"shop.lazy.defered":    "!nearest: shop.lazy.deferred",
		"shop.forward.buriedd": `!has no "buriedd"`,
		"paint_x":              `!has no "paint_x"`,
		"shop.unexported":      `!has no "unexported"`,
		"shop.typing_only":     `!has no "typing_only"`,
		"scaffold":             `!has no "scaffold"`,
		"other":                `!has no "other"`, // a bare name never reaches a dependency
		"vendored":             `!has no "vendored"`,
		"os:system":            "!no wheel has a module os",
		"VERSION":              "!shop.VERSION is not callable",
		"shop.text":            "!is a module",
		"old":                  "!shop.python2 is not valid Python",
		"loads()":              "!not the name of a Python function",
		"shop..loads":          "!not the name of a Python function",
	})
}

func TestExtensionModules(t *testing.T) {
	single(t, map[string]string{
		"fast/__init__.py":    "from ._core import *\nfrom ._other import imported\n",
		"fast/text.py":        "def parse(): ...\n",
		"fast/_core.abi3.so":  "\x7fELF\x00parse\x00compress\x00Hasher\x00update\x00",
		"fast/_other.abi3.so": "",
		"fast/typed.abi3.so":  "\x00encode\x00",
		"fast/typed.pyi":      "def encode(text: str) -> bytes: ...\ndef removed(): ...\n",
	}).expect(t, map[string]string{
		"compress":           "fast:compress",
		"Hasher.update":      "fast:Hasher.update",
		"parse":              "fast.text:parse", // a definition beats a mere string
		"imported":           "fast:imported",
		"encode":             "fast.typed:encode",
		"fast.compres":       `!has no "compres"`,
		"Hasher.updat":       `!has no "updat"`,
		"fast.typed.removed": `!has no "removed"`,
	})
}

func TestSourcesTooDeepToParse(t *testing.T) {
	expectDeepSources(t, "")
}

func expectDeepSources(t *testing.T, python string) {
	const function = "\ndef found(): ...\n"
	chain := "def a0(): ...\n"
	for i := range 5000 {
		chain += fmt.Sprintf("a%d = a%d\n", i+1, i)
	}
	p := install(t, python, wheeltest.Wheel{Name: "deep", Files: map[string]string{
		"deep/sums.py":     "x = 1" + strings.Repeat("+1", 60_000) + function,
		"deep/huge.py":     "x = [" + strings.Repeat("1,", 300_000) + "]" + function,
		"deep/signs.py":    "x = " + strings.Repeat("-", 50_000) + "1" + function,
		"deep/branches.py": "if x: pass\n" + strings.Repeat("elif x: pass\n", 2500) + function,
		"deep/doubling.py": "__all__ = ['found']\n" + strings.Repeat("__all__ += __all__\n", 80) + function,
		"deep/aliases.py":  chain + function,
		"deep/ancestry.py": "class A: ...\n" + strings.Repeat("class A(A): ...\n", 2000) + function,
		"deep/brackets.py": "x = " + strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + function,
	}})
	listed := p.byPath(t)
	for _, module := range []string{"sums", "huge", "signs", "branches", "doubling", "aliases", "ancestry"} {
		if _, found := listed["deep."+module+".found"]; !found {
			t.Errorf("the function of %s is not listed", module)
		}
	}
	p.expect(t, map[string]string{
		"deep.huge.found":    "deep.huge:found",
		"deep.huge.fuond":    "!nearest: deep.huge.found",
		"deep.aliases.a5000": "deep.aliases:a5000",
	})
}
