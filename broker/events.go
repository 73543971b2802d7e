package broker

import (
	"path/filepath"

	"github.com/capbroker/capbroker/internal/events"
)

// Events reads the whole log as events. Its caller decides who sees which.
func (b *Broker) Events() (*events.Feed, error) {
	log, err := b.registry.Ledger()
	return &events.Feed{Log: log, Cursors: filepath.Join(b.config.Home, "events")}, err
}
