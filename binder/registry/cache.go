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
	// kept is the memo that it was read from.
	kept string
}

// bindCache keeps one target's resolution and binding. With no key it keeps nothing.
type bindCache struct {
	content   binder.Content
	recent    *recentBindings
	target    Target
	key       string
	immutable bool
}

func newBindCache(content binder.Content, recent *recentBindings, b binder.MetabolicBinder, target Target) (bindCache, error) {
	cache := bindCache{content: content, recent: recent, target: target}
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
	if c.key == "" || c.target.Refresh {
		return found, false
	}
	// It is always read, as another process may have resolved the locator again.
	kept, ok := c.content.Recall(c.key)
	if known, met := c.recent.get(c.recentKey(string(kept))); met {
		found = known.resolution
	} else if found.kept = string(kept); !ok || json.Unmarshal(kept, &found) != nil {
		return found, false
	}
	age := time.Since(found.At)
	return found, c.immutable || c.target.Offline || age >= 0 && age < ResolutionLifetime
}

func (c bindCache) binding(of resolution) (bound, bool) {
	key := c.recentKey(of.kept)
	if known, met := c.recent.get(key); met {
		return known.detached(), true
	}
	binding := new(binder.Binding)
	if kept, ok := c.content.Recall(c.bindingKey(of)); !ok || json.Unmarshal(kept, binding) != nil || binding.Validate() != nil {
		return bound{}, false
	}
	binding.CreatedAt = of.At
	known, err := identified(binding)
	if err == nil {
		c.recent.put(key, recentBinding{of, known.detached()})
	}
	return known, err == nil
}

func (c bindCache) recentKey(resolution string) recentKey {
	return recentKey{c.key, resolution, c.target.Symbol, c.target.Describe}
}

func (c bindCache) keep(binding *binder.Binding) error {
	if c.key == "" {
		return nil
	}
	defer c.recent.forget() // last, or a call meanwhile would bring the old one back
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

func (c bindCache) remember(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.content.Remember(key, encoded)
}
