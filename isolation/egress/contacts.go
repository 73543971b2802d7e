package egress

import (
	"net"
	"slices"
	"sync"

	"github.com/capbroker/capbroker/observe"
)

// The outcomes of a contact.
const (
	reached = "reached"
	refused = "refused"
	failed  = "failed"
)

// mostRefusals bounds what a guest can put into its receipt. Destinations that
// were granted are always listed.
const mostRefusals = 100

// contacts tallies attempts, in the order of the first of each sort.
type contacts struct {
	mu      sync.Mutex
	all     []*observe.Contact
	omitted int
}

// update changes the tally of one destination and outcome.
func (c *contacts) update(destination, outcome, reason string, change func(*observe.Contact)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.all, func(known *observe.Contact) bool {
		return known.Destination == destination && known.Outcome == outcome && known.Reason == reason
	})
	if i < 0 && reason == notGranted && len(c.all) >= mostRefusals {
		c.omitted++
		return
	}
	if i < 0 {
		i, c.all = len(c.all), append(c.all, &observe.Contact{Destination: destination, Outcome: outcome, Reason: reason})
	}
	change(c.all[i])
}

func (c *contacts) count(destination, outcome, reason string) {
	c.update(destination, outcome, reason, func(contact *observe.Contact) { contact.Count++ })
}

func (c *contacts) list() (all []observe.Contact, omitted int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, contact := range c.all {
		all = append(all, *contact)
	}
	return all, c.omitted
}

func including(list []string, item string) []string {
	const most = 16
	if slices.Contains(list, item) || len(list) == most {
		return list
	}
	return append(slices.Clip(list), item)
}

// countedConn is a connection to a destination that was reached.
type countedConn struct {
	net.Conn
	tally func(func(*observe.Contact))
	// untie undoes the arrangement that closes it at the run's end.
	untie func() bool
}

func (c countedConn) Close() error {
	c.untie()
	return c.Conn.Close()
}

func (c countedConn) closeWrite() { _ = c.Conn.(*net.TCPConn).CloseWrite() }

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tally(func(contact *observe.Contact) { contact.BytesReceived += int64(n) })
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.tally(func(contact *observe.Contact) { contact.BytesSent += int64(n) })
	return n, err
}
