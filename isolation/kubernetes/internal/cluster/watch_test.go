package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/client-go/rest"
)

func TestWatchOutlastsAnExpiredVersion(t *testing.T) {
	pod := func(version, phase string) string {
		return fmt.Sprintf(`{"metadata": {"name": "a", "resourceVersion": %q}, "status": {"phase": %q}}`, version, phase)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Query().Get("resourceVersion") {
		case "1":
			fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s} {"type": "ERROR", "object": {"status": "Failure", "code": 410}}`, pod("2", "Pending"))
		case "":
			fmt.Fprint(w, pod("7", "Running"))
		case "7":
			fmt.Fprintf(w, `{"type": "DELETED", "object": %s}`, pod("8", "Failed"))
		}
	}))
	defer server.Close()
	api, err := restClient(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}

	var seen []string
	client := &Client{Namespace: "jobs", rest: api}
	for pod, err := range client.Watch(t.Context(), &Pod{Metadata: Metadata{Name: "a", ResourceVersion: "1"}}) {
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, fmt.Sprint(pod.Status.Phase, " ", pod.Gone))
	}
	if want := []string{"Pending false", "Running false", "Failed true"}; !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
}
