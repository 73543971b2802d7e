package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

// publisher serves an index of one ability, and its module. Asked counts the downloads of that.
type publisher struct {
	*httptest.Server
	contract atomic.Pointer[index.Contract]
	asked    atomic.Int32
}

func publish(t *testing.T) *publisher {
	p, module := new(publisher), wasmtest.Print("1").Bytes()
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/count.wasm" {
			p.asked.Add(1)
			_, _ = w.Write(module)
		} else {
			_ = json.NewEncoder(w).Encode(index.File{Version: 1, Contracts: []*index.Contract{p.contract.Load()}})
		}
	}))
	t.Cleanup(p.Close)
	p.contract.Store(&index.Contract{
		SpecVersion: index.SpecVersion, ID: "team/tally", Version: "1.0.0", Name: "Tally", Description: "Tally <b>ballots</b>.",
		Metadata: index.Metadata{Locator: "wasm:" + p.URL + "/count.wasm", Digest: digest.FromBytes(module), Type: "power"},
	})
	return p
}

func (p *publisher) change(edit func(*index.Contract)) {
	contract := *p.contract.Load()
	edit(&contract)
	p.contract.Store(&contract)
}

func (p *publisher) site(t *testing.T) *site {
	return newSite(t, broker.Config{AbilityIndexes: []string{p.URL + "/index.json"}},
		fmt.Sprintf(`permit (principal == Actor::"kim", action == Action::"bind", resource) when { resource.host == %q };`, strings.TrimPrefix(p.URL, "http://")))
}

func (p *person) installForm() url.Values {
	return url.Values{"id": {"team/tally"}, "digest": {p.get(200, "abilities/team/tally").link(`name="digest" value="(.*?)"`)}}
}

func TestAbilitiesAreSearchedAndRefreshed(t *testing.T) {
	p := publish(t)
	bot := p.site(t).as("bot", "agent")
	bot.get(200, "abilities?type=power").has("team/tally", "Tally <b>ballots</b>.").lacks("text/slugify", "<b>ballots")
	bot.get(200, "abilities?q=ballots").has("team/tally").lacks("text/slugify")
	bot.get(200, "abilities?q=slugi&source=built-in").has("text/slugify").lacks("team/tally")
	bot.get(404, "abilities/team/taly").has("did you mean team/tally")

	p.change(func(c *index.Contract) { c.Version = "7.0.0" })
	bot.get(200, "abilities?source=index").lacks("7.0.0")
	bot.post(200, "abilities/refresh", nil).has("7.0.0")
}

func TestInstallingHoldsAnIDAtWhatWasShown(t *testing.T) {
	p := publish(t)
	s := p.site(t)
	kim := s.as("kim", "approver")
	form := kim.installForm()
	s.as("ines", "auditor").post(403, "abilities/install", form).has("may not install")
	s.as("lee", "approver").post(403, "abilities/install", form).has("policy denies binding")
	if p.asked.Load() != 0 {
		t.Error("the module was fetched for someone who may not")
	}
	refresh := func(edit func(*index.Contract)) { p.change(edit); kim.post(200, "abilities/refresh", nil) }
	good := *p.contract.Load()

	refresh(func(c *index.Contract) { c.Digest = digest.FromString("another") })
	kim.post(409, "abilities/install", form).has("has changed since it was shown")
	kim.post(502, "abilities/install", kim.installForm()).has("Integrity")
	refresh(func(c *index.Contract) { c.Locator = "wasm:" + s.home + "/x.wasm" })
	kim.post(403, "abilities/install", kim.installForm()).has("may be on this machine")

	refresh(func(c *index.Contract) { *c = good })
	kim.post(200, "abilities/install", form).has("Installed team/tally@1.0.0")
	kim.get(200, "log").has("<b>installation</b> team/tally")
	refresh(func(c *index.Contract) { c.Version = "2.0.0" })
	kim.post(409, "abilities/install", form).has("cap index remove")
	kim.get(200, "abilities/team/tally@2.0.0").lacks(`id="install"`)
	result, err := s.broker.Run(t.Context(), broker.Call{Target: broker.Target{Locator: "team/tally"}})
	if s.ok(err); result.Receipt.Ability.Version != "1.0.0" || string(result.Output) != "1" {
		t.Errorf("it ran %+v", result.Receipt.Ability)
	}
}

func TestPolicyDecidesWhoInstalls(t *testing.T) {
	p := publish(t)
	s := p.site(t)
	kim := s.as("kim", "approver")
	s.setRules(`forbid (principal, action == Action::"install", resource) when { resource.name like "team/*" && resource.index like "*/index.json" };`)
	if kim.post(403, "abilities/install", kim.installForm()).has("policy denies installing team/tally"); p.asked.Load() != 0 {
		t.Error("the module was fetched")
	}
}
