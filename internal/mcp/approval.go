package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

const (
	// mostShownBytes is about what a dialog can show. A longer call is left to `cap approve`.
	mostShownBytes = 16 << 10
	mostQuestions  = 256
	questionLasts  = 15 * time.Minute
	answerField    = "approve"
)

// question is a refused call that a person is being asked about. While they think,
// it holds no turn of the queue and no sandbox.
type question struct {
	id string
	// about covers the caller, the tool and its arguments.
	about digest.Digest
	// The person is either shown the call, or referred to an approver's page.
	shown    string
	referral *referral
	result   *sdk.CallToolResult
	expires  time.Time
}

// questions are those that a client will answer by repeating its call.
type questions struct {
	mu   sync.Mutex
	open []*question
}

func (qs *questions) add(q *question) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.open) == mostQuestions {
		qs.open = slices.Delete(qs.open, 0, 1)
	}
	qs.open = append(qs.open, q)
}

// take gives a question once, and only for the call that it was about.
func (qs *questions) take(id string, about digest.Digest) *question {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for i, q := range qs.open {
		if q.id == id && q.about == about && time.Now().Before(q.expires) {
			qs.open = slices.Delete(qs.open, i, i+1)
			return q
		}
	}
	return nil
}

func about(t tool, caller ops.Caller, request *sdk.CallToolRequest) digest.Digest {
	return digest.FromString(fmt.Sprintf("%q %q %s", caller.Actor, t.Name, request.Params.Arguments))
}

// answeredBy takes the question that a request answers, if there is one.
func (s *Server) answeredBy(t tool, caller ops.Caller, request *sdk.CallToolRequest) *question {
	if request.Params.RequestState == "" {
		return nil
	}
	return s.questions.take(request.Params.RequestState, about(t, caller, request))
}

// call makes a call and, if a person approves what was refused, makes it again.
func (s *Server) call(ctx context.Context, t tool, caller ops.Caller, hooks Hooks, request *sdk.CallToolRequest, asked *question) *sdk.CallToolResult {
	params := request.Params
	// attempt approves nothing but what was shown: a name may have moved since.
	attempt := func(approved string) *question {
		q := new(question)
		if s.config.WritePlan != nil && showsForms(request.ClientCapabilities()) {
			caller.Ask = func(_ context.Context, plans []*broker.Plan) (bool, error) {
				if shown := s.show(plans); shown != approved {
					q.shown = shown
				} else if shown != "" {
					return true, nil
				}
				return false, nil
			}
		}
		response, err := t.do(ctx, caller, params.Arguments)
		referrals, advice := hooks.refer(response, err)
		if q.result = hooks.answer(t, caller, response, err); advice != "" {
			q.tell(advice)
		}
		if len(referrals) == 1 && q.shown == "" && opensLinks(request.ClientCapabilities()) {
			q.referral = &referrals[0]
		}
		return q
	}
	answered := func(q *question, answer any) *sdk.CallToolResult {
		switch reply, _ := answer.(*sdk.ElicitResult); {
		case reply == nil, q.referral != nil && !s.awaitVerdict(ctx, caller, q, reply):
			return q.result
		case q.referral == nil && (reply.Action != "accept" || reply.Content[answerField] != true):
			q.tell("The user was asked and did not approve. Do not repeat the call unless they tell you to.")
			return q.result
		}
		return attempt(q.shown).result
	}

	if asked != nil {
		if answer := params.InputResponses[answerField]; answer != nil {
			return answered(asked, answer)
		}
		return s.ask(asked)
	}
	q := attempt("")
	if q.shown == "" && q.referral == nil {
		return q.result
	}
	q.id, q.about, q.expires = rand.Text(), about(t, caller, request), time.Now().Add(questionLasts)
	// request.ProtocolVersion would give what a session's client asked for, and not what was agreed.
	if version, _ := params.Meta[sdk.MetaKeyProtocolVersion].(string); version >= sessionless {
		return s.ask(q)
	}
	caller.Progress("waiting for the user's approval")
	waiting, cancel := context.WithDeadline(ctx, q.expires)
	defer cancel()
	// If the client cannot ask after all, the receipt can still be approved.
	elicitation := q.elicitation()
	if q.referral != nil {
		elicitation.ElicitationID = q.id // which versions with no sessions have dropped
	}
	answer, _ := request.Session.Elicit(waiting, elicitation)
	return answered(q, answer)
}

// ask has a client with no session repeat its call with the answer.
func (s *Server) ask(q *question) *sdk.CallToolResult {
	s.questions.add(q)
	return &sdk.CallToolResult{RequestState: q.id, InputRequests: sdk.InputRequestMap{answerField: q.elicitation()}}
}

// tell adds a line for the model to the result.
func (q *question) tell(text string) {
	q.result.Content = append(q.result.Content, &sdk.TextContent{Text: text})
}

func showsForms(client *sdk.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func (q *question) elicitation() *sdk.ElicitParams {
	if q.referral != nil {
		return q.referral.link()
	}
	// The form has a field, since some clients accept an empty one without asking.
	return &sdk.ElicitParams{Mode: "form", Message: q.shown, RequestedSchema: json.RawMessage(
		`{"type":"object","properties":{"approve":{"type":"boolean","title":"Run it, once","default":false}},"required":["approve"]}`)}
}

// show is empty for a call that cannot be shown whole.
func (s *Server) show(plans []*broker.Plan) string {
	var shown strings.Builder
	shown.WriteString("An agent asks to run this in a sandbox.\n")
	for _, plan := range plans {
		if len(plan.Payload().Input) > mostShownBytes {
			return ""
		}
		var lines strings.Builder
		s.config.WritePlan(&lines, plan)
		fmt.Fprintln(&lines, "binding", plan.BindingDigest)
		shown.WriteString("\n")
		// Indented, it stays text in a client that renders Markdown.
		for line := range strings.Lines(lines.String()) {
			shown.WriteString("    " + line)
		}
	}
	if shown.Len() > mostShownBytes {
		return ""
	}
	return shown.String()
}
