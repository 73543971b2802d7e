package registry

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// ResolutionLifetime is how long a mutable locator keeps its meaning.
const ResolutionLifetime = 10 * time.Minute

// resolution is what a locator meant at one time. Every symbol of an artifact
// shares it, so inspecting, planning and running all see the same content.
type resolution struct {
	At   time.Time
	Pins []workload.Material
}

// bindCache keeps one target's resolution and binding. With no key it keeps nothing.
type bindCache struct {
	content   binder.Content
	target    Target
	key       string
	immutable bool
}

func newBindCache(content binder.Content, b binder.MetabolicBinder, target Target) (bindCache, error) {
	cache := bindCache{content: content, target: target}
	stamper, ok := b.(binder.Stamper)
	if !ok {
		return cache, nil
	}
	stamp, err := stamper.Stamp(target)
	cache.immutable = stamp.Immutable || len(target.Pins) > 0
	cache.key = fmt.Sprintf("resolution %q %t %q",
		[]string{b.Info().ID, stamp.Key, target.Locator, target.Runtime, target.Platform}, target.NoDeps, target.Pins)
	return cache, err
}

func (c bindCache) resolution() (found resolution, ok bool) {
	if c.key == "" || c.target.Refresh || !c.recall(c.key, &found) {
		return found, false
	}
	age := time.Since(found.At)
	return found, c.immutable || c.target.Offline || age >= 0 && age < ResolutionLifetime
}

func (c bindCache) binding(of resolution) (*binder.Binding, bool) {
	binding := new(binder.Binding)
	ok := c.recall(c.bindingKey(of), binding) && binding.Validate() == nil
	binding.CreatedAt = of.At
	return binding, ok
}

func (c bindCache) keep(binding *binder.Binding) error {
	if c.key == "" {
		return nil
	}
	resolved := resolution{At: binding.CreatedAt, Pins: Pins(binding)}
	if err := c.remember(c.bindingKey(resolved), binding); err != nil {
		return err
	}
	return c.remember(c.key, resolved)
}

// bindingKey covers this program, since another build may bind differently.
func (c bindCache) bindingKey(of resolution) string {
	return fmt.Sprintf("binding %s %q %q %t %s", c.key, of.Pins, c.target.Symbol, c.target.Describe, thisBuild())
}

var thisBuild = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return time.Now().String()
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
})

func (c bindCache) recall(key string, into any) bool {
	encoded, ok := c.content.Recall(key)
	return ok && json.Unmarshal(encoded, into) == nil
}

func (c bindCache) remember(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.content.Remember(key, encoded)
}
