package mcp

import (
	"encoding/json"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/internal/rawjson"
)

// envelope is as much of a message as can be read, even of one that is malformed or cut short.
type envelope struct{ ID, Method, Params jsontext.Value }

func envelopeOf(message []byte) (e envelope) {
	r := rawjson.NewReader(message)
	if r.PeekKind() != '{' {
		return e
	}
	members := map[string]*jsontext.Value{"id": &e.ID, "method": &e.Method, "params": &e.Params}
	_ = r.Members(func(name string) error {
		value, err := r.Next()
		if member := members[name]; member != nil {
			*member = value.Bytes()
		}
		return err
	})
	return e
}

// namesVersion is true of a request that needs no session.
func (e envelope) namesVersion() bool {
	_, quoted := rawjson.Cut(e.Params, "", "_meta", sdk.MetaKeyProtocolVersion)
	return jsontext.Value(quoted).Kind() == '"' && string(quoted) >= strconv.Quote(sessionless)
}

// badID is true of the ids that the SDK would round, or take for none.
func (e envelope) badID() bool {
	_, notInteger := strconv.ParseInt(string(e.ID), 10, 64)
	return e.Method != nil && e.ID != nil && e.ID.Kind() != '"' && notInteger != nil
}

// refusal has the request's id, or its sender would wait for ever. No version of MCP has a null id.
func (e envelope) refusal(code int64, message string) rawjson.Parts {
	reply := struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id,omitempty"`
		Error   jsonrpc.Error   `json:"error"`
	}{Version: "2.0", Error: jsonrpc.Error{Code: code, Message: message}}
	// The id of a response is one of ours.
	if kind := e.ID.Kind(); e.Method != nil && (kind == '"' || kind == '0') {
		reply.ID = json.RawMessage(e.ID)
	}
	return rawjson.Parts{encode(reply)}
}
