package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rawjson"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
)

// The most of each part of a run that a model is given to read.
const (
	mostOutputBytes = 16 << 10
	mostStderrBytes = 4 << 10
)

// render gives a run's whole document to programs, and a short form of it to the model.
func render(response any, err error) *sdk.CallToolResult {
	var short any
	switch typed := response.(type) {
	case nil:
		response = map[string]any{"error": forModel(fault.From(err))}
	case *broker.Result:
		short = briefRun(typed)
	case *broker.IntentResult:
		short = briefIntent(typed)
	case *broker.Found:
		response = briefMatches(typed)
	}
	structured := encode(response)
	text := structured
	if short != nil {
		text = encode(short)
	}
	return &sdk.CallToolResult{IsError: err != nil, StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}
}

// encode is for the broker's own types, which always can be.
func encode(value any) json.RawMessage {
	encoded, _ := rawjson.Encode(value)
	return encoded
}

type run struct {
	State     receipts.State    `json:"state"`
	Output    json.RawMessage   `json:"output,omitempty"`
	Stdout    string            `json:"stdout,omitempty"`
	Stderr    string            `json:"stderr,omitempty"`
	Error     *fault.Error      `json:"error,omitempty"`
	Replayed  bool              `json:"replayed,omitempty"`
	Artifact  string            `json:"artifact,omitempty"`
	ReceiptID string            `json:"receiptId,omitempty"`
	Refused   []observe.Contact `json:"refusedHosts,omitempty"`
	Steps     []step            `json:"steps,omitempty"`
}

type step struct {
	Ability   string         `json:"ability"`
	State     receipts.State `json:"state,omitempty"`
	ReceiptID string         `json:"receiptId,omitempty"`
}

func briefRun(result *broker.Result) run {
	const mostHosts = 5
	brief := run{
		State: result.State, Output: result.Output, Error: forModel(result.Error), Replayed: result.Replayed,
		Stdout: stream(result.Stdout, result.StdoutBytes, mostOutputBytes), Stderr: stream(result.Stderr, result.StderrBytes, mostStderrBytes),
	}
	if len(brief.Output) > mostOutputBytes {
		brief.Output = encode(clip(brief.Output, mostOutputBytes))
	}
	if result.Receipt == nil {
		return brief
	}
	brief.ReceiptID = result.Receipt.ID
	// An ability's id already says what ran.
	if result.Receipt.Ability == nil {
		brief.Artifact = result.Receipt.ImmutableArtifact
	}
	if result.Error != nil && result.Error.Code == fault.ApprovalRequired {
		brief.Error.Hint = fmt.Sprintf("ask the user to run `cap approve %s`, then repeat exactly this call", brief.ReceiptID)
	}
	for _, contact := range result.Receipt.Observed.Hosts {
		if contact.Reason != "" && len(brief.Refused) < mostHosts {
			brief.Refused = append(brief.Refused, contact)
		}
	}
	return brief
}

func briefIntent(result *broker.IntentResult) run {
	brief := briefRun(result.Result)
	for _, s := range result.Steps {
		shown := step{Ability: s.Ability.ID, State: s.State}
		if s.Receipt != nil && len(result.Steps) > 1 {
			shown.ReceiptID = s.Receipt.ID
		}
		brief.Steps = append(brief.Steps, shown)
	}
	if len(result.Steps) > 1 && brief.Error != nil && brief.Error.Code == fault.ApprovalRequired {
		brief.Error.Hint = "ask the user to run `cap approve RECEIPT_ID --standing 1h` for each rejected step, then repeat this call"
	}
	return brief
}

func stream(text string, binary []byte, most int) string {
	if len(binary) > 0 {
		return fmt.Sprintf("[%d bytes that are not text]", len(binary))
	}
	return clip(text, most)
}

// clip keeps both ends: the first says what it is, and the last how it went.
func clip[Text string | json.RawMessage](text Text, most int) string {
	if len(text) <= most {
		return string(text)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:most/2], len(text)-most, text[len(text)-most/2:]), "")
}

// forModel bounds a failure, and has its hint name tools and fields for commands and flags.
func forModel(failure *fault.Error) *fault.Error {
	if failure == nil {
		return nil
	}
	hint := strings.NewReplacer(
		"`cap mine`", "capability_inspect", "`cap inspect`", "capability_inspect", "`cap index show ", "`capability_inspect ",
		"`cap compose-intent`", "capability_compose", "`cap gap` records what is missing", "try capability_inspect on a package that may do it",
		"--timeout", "limits.timeoutMs", "--memory", "limits.memoryBytes", "--pids", "limits.pids", "--max-output", "limits.outputBytes",
		"--symbol", "symbol", "--input", "input", "--net", "grants.net", "--mount", "mount",
	).Replace(failure.Hint)
	return &fault.Error{Code: failure.Code, Message: clip(failure.Message, mostStderrBytes), Hint: hint}
}
