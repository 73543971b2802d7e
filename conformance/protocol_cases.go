package conformance

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
)

//go:embed cases/*.json
var cases embed.FS

// protocolCase is one conversation. docs/conformance.md gives its format.
type protocolCase struct {
	ID    string `json:"id"`
	Rule  string `json:"rule"`
	Fix   string `json:"fix"`
	Steps []struct {
		// Send is a message, or a string that is written as it is.
		Send   json.RawMessage `json:"send"`
		Expect json.RawMessage `json:"expect"`
		// Bytes follow the message that is sent or expected.
		Bytes string `json:"bytes"`
	} `json:"steps"`
	// RefuseCalls answers a binder's calls with an error, where they would otherwise be a failure.
	RefuseCalls bool `json:"refuseCalls"`
	// Outcome is "accepted", or the code with which the broker refuses.
	Outcome string `json:"outcome"`
}

// caseRules makes a rule of each case for one side.
func caseRules(side string, check func(*verdict, protocolCase)) (rules []rule) {
	var all []protocolCase
	text, err := cases.ReadFile("cases/" + side + ".json")
	if err == nil {
		err = binderwire.Strict(text, &all)
	}
	if err != nil {
		panic(err) // the files are part of this program
	}
	for _, c := range all {
		rules = append(rules, rule{c.ID, c.Rule, c.Fix, func(v *verdict) { check(v, c) }})
	}
	return rules
}

// casePatience is longer than the broker's for describe, as all cases start at once.
const casePatience = 30 * time.Second

// play takes the steps. Its caller closes the streams, which ends it if it was given up.
func (c protocolCase) play(ctx context.Context, out io.Writer, in io.Reader, scheme string) error {
	_, err := within(ctx, casePatience, func(context.Context) (none struct{}, err error) {
		conn := binderwire.New(in, out)
		fill := strings.NewReplacer("${scheme}", scheme, "${padding}", strings.Repeat("x", 1<<20))
		for i, step := range c.Steps {
			if step.Send != nil {
				// A side that has stopped reading may still have answered.
				_, _ = io.WriteString(out, fill.Replace(wireForm(step.Send))+step.Bytes)
			} else if err := c.expect(conn, []byte(fill.Replace(string(step.Expect))), step.Bytes); err != nil {
				return none, fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		return none, nil
	})
	return err
}

func wireForm(send json.RawMessage) string {
	if raw, isRaw := decoded(send).(string); isRaw {
		return raw
	}
	return encoded(send) + "\n"
}

func (c protocolCase) expect(conn *binderwire.Conn, pattern []byte, bytes string) error {
	m, err := conn.Receive()
	for ; err == nil && c.RefuseCalls && m.Method != ""; m, err = conn.Receive() {
		if _, err := io.Copy(io.Discard, conn.Body()); err != nil {
			return err
		}
		var refusal error
		if m.Method != binderwire.Has {
			refusal = fault.New(fault.NotFound, "this broker has nothing")
		}
		_ = conn.Answer(false, binderwire.Bytes{}, refusal)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it ended with no message")
	}
	if err != nil {
		return err
	}
	if got := encoded(m); !matches(decoded(pattern), decoded([]byte(got))) {
		return fmt.Errorf("it said %.300s, and should have said %s", got, encoded(json.RawMessage(pattern)))
	}
	body, err := io.ReadAll(io.LimitReader(conn.Body(), int64(len(bytes))+1))
	if err == nil && string(body) != bytes {
		err = fmt.Errorf("the bytes are %q, and should be %q", body, bytes)
	}
	return err
}

// matches lets an object have more fields than its pattern. In a pattern, a list is
// a choice, and "*" is any text that is not empty.
func matches(pattern, value any) bool {
	switch pattern := pattern.(type) {
	case map[string]any:
		object, isObject := value.(map[string]any)
		for name, part := range pattern {
			isObject = isObject && matches(part, object[name])
		}
		return isObject
	case []any:
		return slices.ContainsFunc(pattern, func(choice any) bool { return matches(choice, value) })
	}
	text, _ := value.(string)
	return pattern == value || pattern == "*" && text != ""
}
