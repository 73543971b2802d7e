package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

// A pod that has long been quiet has a version too old to watch from. A list's is current.
func TestWatchOutlastsAnExpiredVersion(t *testing.T) {
	pod := func(version, phase string) string {
		return fmt.Sprintf(`{"metadata": {"name": "a", "resourceVersion": %q}, "status": {"phase": %q}}`, version, phase)
	}
	const expired = `{"type": "ERROR", "object": {"status": "Failure", "code": 410}}`
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		switch version := r.URL.Query().Get("resourceVersion"); {
		case version == "1":
			fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s} %s`, pod("2", "Pending"), expired)
		case version == "90":
			fmt.Fprintf(w, `{"type": "DELETED", "object": %s}`, pod("91", "Failed"))
		case version != "":
			fmt.Fprint(w, expired)
		case r.URL.Query().Has("fieldSelector"):
			fmt.Fprintf(w, `{"metadata": {"resourceVersion": "90"}, "items": [%s]}`, pod("7", "Running"))
		default:
			fmt.Fprint(w, pod("7", "Running"))
		}
	})
	expectStates(t, client, "Pending false", "Running false", "Failed true")
}

func TestWatchFindsThatThePodWentMeanwhile(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("watch") {
			fmt.Fprint(w, `{"metadata": {"resourceVersion": "90"}, "items": []}`)
		}
	})
	expectStates(t, client, " true")
}

func expectStates(t *testing.T, client *Client, want ...string) {
	t.Helper()
	var seen []string
	for pod, err := range client.Watch(t.Context(), &Pod{Metadata: Metadata{Name: "a", ResourceVersion: "1"}}) {
		if err != nil {
			t.Fatal(err)
		}
		if seen = append(seen, fmt.Sprint(pod.Status.Phase, " ", pod.Gone)); len(seen) > len(want) {
			break
		}
	}
	if !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
}
