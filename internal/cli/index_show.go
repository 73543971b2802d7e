package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/index"
)

func (a *app) printAbility(ability *broker.Ability) {
	c, t := ability.Contract, newTable(a.out.stdout)
	defer t.end()
	t.field("ability", c.Ref(), c.Description)
	t.field("contract", ability.Digest.String())
	t.field("source", sourceLine(ability.Source))
	for _, hidden := range ability.Shadows {
		t.field("hides", hidden.Version+" of "+sourceLine(hidden.Source))
	}
	t.field("author", c.Author)
	t.field("tags", strings.Join(c.Tags, ", "))
	t.field("runs", strings.TrimSpace(strings.Join(append([]string{c.Locator, c.Symbol}, c.Args...), " ")))
	t.field("pinned to", cmp.Or(c.Digest.String(), "nothing: it is whatever the locator gives"))
	t.field("effects", cmp.Or(strings.Trim(fmt.Sprint(c.Effects), "[]"), "none"))
	if c.Input != nil {
		t.field("input", plain(c.Input))
	}
	if c.Output != nil {
		t.field("output", plain(c.Output))
	}
	for _, example := range c.Examples {
		t.field("example", fmt.Sprintf("cap run %s --input '%s'", c.ID, strings.ReplaceAll(plain(example.Input), "'", `'\''`)))
		if example.Output != nil {
			t.field("  gives", plain(example.Output))
		}
	}
}

func sourceLine(source index.Origin) string {
	line := strings.TrimSpace(fmt.Sprint(source.Kind, " ", source.Location, " ", source.Digest))
	if source.Signer != "" {
		line += ", signed by the key " + source.Signer.String()
	}
	return line
}
