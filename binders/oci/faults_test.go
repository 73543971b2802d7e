package oci_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/faulttest"
	"github.com/capbroker/capbroker/internal/imagetest"
)

func TestFailingRegistry(t *testing.T) {
	image := marked(hostPlatform, "a")
	layer := image.Children[1].Digest
	for stage, suffix := range map[string]string{"token": "/token", "manifest": "/manifests/1", "layer": layer.String()} {
		t.Run(stage, func(t *testing.T) {
			faulttest.Each(t, func(t *testing.T, misbehave faulttest.Fault) (string, error) {
				f := newFixture(t)
				f.hub.Push(t, "a/app:1", image)
				if _, err := f.Store.Put(strings.NewReader("the store is in use"), ""); err != nil {
					t.Fatal(err)
				}
				f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					healthy := func(w http.ResponseWriter, r *http.Request) { imagetest.TokenAuth(true)(w, r, next) }
					if strings.HasSuffix(r.URL.Path, suffix) {
						misbehave(w, r, http.HandlerFunc(healthy))
						return
					}
					healthy(w, r)
				})
				_, err := f.try(at("oci:a/app:1"))
				if f.Store.Has(layer) {
					t.Error("the layer was stored")
				}
				return f.Home, err
			})
		})
	}
}
