//go:build e2e

package broker_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/shareddata"
)

func TestBuiltInAndMinedContractsAreCapabilityManifests(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	saved, err := os.ReadFile(shareddata.Path(t, "schemas/capability-manifest.schema.json"))
	must(err)
	var schema jsonschema.Schema
	must(json.Unmarshal(saved, &schema))
	manifest, err := schema.Resolve(nil)
	must(err)

	b, err := broker.Open(broker.Config{Home: t.TempDir()})
	must(err)
	defer b.Close()
	mined, err := b.AddAbilities(t.Context(), broker.IndexAddition{Target: broker.Target{Locator: "pypi:inflection"}})
	must(err)
	list, err := b.Abilities(t.Context(), broker.AbilityQuery{})
	must(err)
	if len(mined) < 10 || len(list.Abilities) < len(mined)+60 {
		t.Errorf("%d abilities, of which %d are mined", len(list.Abilities), len(mined))
	}
	for _, ability := range list.Abilities {
		encoded, err := json.Marshal(ability.Contract)
		must(err)
		var document any
		must(json.Unmarshal(encoded, &document))
		if err := manifest.Validate(document); err != nil {
			t.Errorf("%s: %v", ability.ID, err)
		}
	}
}
