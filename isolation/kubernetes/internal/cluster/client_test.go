package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	gorilla "github.com/gorilla/websocket"
	"k8s.io/client-go/rest"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	api, err := restClient(config)
	if err != nil {
		t.Fatal(err)
	}
	return &Client{Namespace: "jobs", config: config, rest: api}
}

func TestCreateOutlastsARaceForTheQuota(t *testing.T) {
	var requests atomic.Int32
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 2 {
			_, _ = io.Copy(w, r.Body)
			return
		}
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Conflict", "code": 409}`)
	})
	if pod, err := client.Create(t.Context(), &Pod{Metadata: Metadata{Name: "a"}}); err != nil || pod.Metadata.Name != "a" {
		t.Errorf("got %+v, %v", pod, err)
	}
}

// The server accepts the WebSocket before it has reached the node.
func TestAttachKeepsTheServersReasonForFailing(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := (&gorilla.Upgrader{Subprotocols: []string{"v5.channel.k8s.io"}}).Upgrade(w, r, nil); err == nil {
			_ = conn.WriteMessage(gorilla.BinaryMessage, []byte("\x03"))
			_ = conn.WriteMessage(gorilla.BinaryMessage, []byte("\x03"+`{"status": "Failure", "message": "error dialing backend"}`))
			_ = conn.Close()
		}
	})
	stream, err := client.Attach(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	if _, _ = io.ReadAll(stream); stream.Complaint() != "error dialing backend" {
		t.Errorf("the complaint is %q", stream.Complaint())
	}
}
