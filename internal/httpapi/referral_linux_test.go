package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

func TestAnMCPRefusalLeadsToTheConsole(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		const page = "https://cap.example/console/approvals/"
		s := serve(t, Config{PublicURL: "https://cap.example/"})
		s.raw(200, s.kim, "GET /console/", "", "Host: cap.example")

		// call gives the result's text. The person does something with the link, and the client always claims a yes.
		call := func(elicitation sdk.ElicitationCapabilities, action string, person func(receiptID string) error) (text string) {
			options := &sdk.ClientOptions{
				Capabilities: &sdk.ClientCapabilities{Elicitation: &elicitation},
				ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					if person == nil || !strings.HasPrefix(request.Params.URL, page) {
						t.Errorf("the client was asked %+v", request.Params)
						return &sdk.ElicitResult{Action: "cancel"}, nil
					}
					return &sdk.ElicitResult{Action: action, Content: map[string]any{"approve": true}}, person(path.Base(request.Params.URL))
				},
			}
			transport := &sdk.StreamableClientTransport{Endpoint: s.URL() + mcpPath, HTTPClient: &http.Client{Transport: bearer(s.bot.Token)}}
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(s.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
			s.ok(err)
			defer session.Close()
			result, err := session.CallTool(s.Context(), &sdk.CallToolParams{
				Name: "capability_execute", Arguments: json.RawMessage(`{"locator":"text/slugify","input":{"text":"A b"},"grants":{"env":{"A":"b"}}}`),
			})
			s.ok(err)
			for _, content := range result.Content {
				text += content.(*sdk.TextContent).Text
			}
			return text
		}
		links := sdk.ElicitationCapabilities{URL: &sdk.URLElicitationCapabilities{}}

		s.holds(call(sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}}, "accept", nil), "approval_required", page)
		s.holds(call(links, "decline", func(string) error { return nil }), "approval_required", page)
		s.holds(call(links, "accept", func(id string) error {
			_, err := s.broker.Refuse(broker.RefuseRequest{ReceiptID: id, Approver: "kim", Note: "not today"})
			return err
		}), "approval_required", `kim refused the call, with the note "not today"`)
		s.holds(call(links, "accept", func(id string) error {
			_, err := s.broker.Approve(broker.ApproveRequest{ReceiptID: id, Approver: "kim"})
			return err
		}), `"state":"completed"`, `"a-b"`)
	})
}

func TestAPublicURLIsAnOrigin(t *testing.T) {
	for _, bad := range []string{"cap.example", "ftp://cap.example", "https://cap.example/cap", "https://kim:pw@cap.example", "https://cap.example?a", "https://"} {
		if err := (&Config{PublicURL: bad}).adoptPublicURL(); !fault.Is(err, fault.Usage) {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}
