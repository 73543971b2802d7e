package mcp

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/internal/rawjson"
)

// parcel carries a call's arguments and its structured result past the SDK, which would
// scan each a dozen times and refuse deep ones. The SDK sees a ticket in their place.
type parcel struct {
	ticket    string
	arguments []byte
	claimed   chan struct{}
	claiming  sync.Once
	result    atomic.Pointer[json.RawMessage]
}

// parcels are those whose calls have not been answered, by ticket.
type parcels struct{ held sync.Map }

// ticketStart makes a ticket an object, as arguments are.
const ticketStart = `{"cap/parcel":`

// lift gives a message with a ticket for its arguments. The parcel is nil if it has none,
// and must otherwise be dropped. The message is nil if it is not JSON.
func (ps *parcels) lift(message []byte) ([]byte, *parcel) {
	p := &parcel{ticket: fmt.Sprintf("%s%q}", ticketStart, rand.Text()), claimed: make(chan struct{})}
	if message, p.arguments = rawjson.Cut(message, p.ticket, "params", "arguments"); p.arguments == nil {
		return message, nil
	}
	ps.held.Store(p.ticket, p)
	return message, p
}

func (ps *parcels) drop(p *parcel) {
	if p != nil {
		ps.held.Delete(p.ticket)
	}
}

// claim gives a request its arguments back. The parcel is nil if they were never lifted.
func (ps *parcels) claim(request *sdk.CallToolRequest) (*parcel, error) {
	if !bytes.HasPrefix(request.Params.Arguments, []byte(ticketStart)) {
		return nil, nil
	}
	held, found := ps.held.Load(string(request.Params.Arguments))
	if !found {
		return nil, fmt.Errorf("the call of %s has lost its arguments", request.Params.Name)
	}
	p := held.(*parcel)
	p.claiming.Do(func() { close(p.claimed) })
	request.Params.Arguments = p.arguments
	return p, nil
}

// pack keeps a result's structured content until the SDK has written the rest.
func (p *parcel) pack(result *sdk.CallToolResult) *sdk.CallToolResult {
	if structured, _ := result.StructuredContent.(json.RawMessage); structured != nil && p != nil {
		p.result.Store(&structured)
		result.StructuredContent = json.RawMessage(p.ticket)
	}
	return result
}

// unpack puts the structured content in the message that has its ticket.
func (p *parcel) unpack(message []byte) rawjson.Parts {
	if p != nil && p.result.Load() != nil {
		if before, after, found := bytes.Cut(message, []byte(p.ticket)); found {
			return rawjson.Parts{before, *p.result.Load(), after}
		}
	}
	return rawjson.Parts{message}
}
