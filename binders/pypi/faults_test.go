package pypi_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/faulttest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestFailingIndex(t *testing.T) {
	for _, folder := range []string{"simple", "files"} {
		t.Run(folder, func(t *testing.T) {
			faulttest.Each(t, func(t *testing.T, misbehave faulttest.Fault) (string, error) {
				app, index := fresh(t, "app", "1"), &wheeltest.Index{}
				index.Add(app)
				public := wheeltest.Serve(t, fresh(t, "app", "99"))
				s := newSite(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
					if strings.HasPrefix(r.URL.Path, "/"+folder) {
						misbehave(w, r, index)
						return
					}
					index.ServeHTTP(w, r)
				}), public.URL)
				_, err := s.try(t, describing("pypi:app"))
				if s.Host.Has(app.Digest()) || len(public.Requests()) > 0 {
					t.Errorf("the wheel was stored, or the next index was asked for %v", public.Requests())
				}
				return s.Home, err
			})
		})
	}
}
