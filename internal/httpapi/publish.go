package httpapi

import (
	"fmt"
	"io"
	"time"

	"github.com/capbroker/capbroker/fault"
)

const (
	checkpointPath = "/.well-known/cap/checkpoint"
	keysPath       = "/.well-known/cap/keys"
	plainText      = "text/plain; charset=utf-8"
)

// publish needs no token, so that a witness holds nothing that could be revoked to silence it.
func (s *Server) publish(read func() (string, error)) func(*exchange) error {
	return func(x *exchange) error {
		text, err := read()
		if err != nil {
			s.config.Log.Error("cannot read the log", "error", err)
			return fault.New(fault.Internal, "the server cannot read its log")
		}
		x.Header().Set("Content-Type", plainText)
		_, err = io.WriteString(x, text)
		return err
	}
}

func (s *Server) checkpoint() (string, error) {
	checkpoint, err := s.broker.Checkpoint()
	return checkpoint.Note, err
}

// publicKeys can be given to a verifier as it is, which then trusts no retired key.
func (s *Server) publicKeys() (text string, _ error) {
	keys, err := s.broker.PublicKeys()
	for _, key := range keys {
		if key.Retirement != nil {
			text += fmt.Sprintf("# retired %s: ", key.Retirement.At.Format(time.RFC3339))
		}
		text += key.Key + "\n"
	}
	return text, err
}
