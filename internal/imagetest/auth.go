package imagetest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
)

// The one account that BasicAuth and TokenAuth know.
const (
	User     = "reader"
	Password = "s3cret:pass"
)

func loggedIn(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	return user == User && password == Password
}

// BasicAuth is an Interceptor that wants the account on every request.
func BasicAuth(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if !loggedIn(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	next.ServeHTTP(w, r)
}

// TokenAuth wants a bearer token, which /token gives for the account, or to
// anyone if the registry is public.
func TokenAuth(public bool) Interceptor {
	const token = "opaque-token"
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Path == "/token" && (public || loggedIn(r)):
			fmt.Fprintf(w, `{"token":%q}`, token)
		case r.Header.Get("Authorization") == "Bearer "+token:
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

// Login is the text of a Docker or Podman file that is logged in to one place.
func Login(place, password string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, place, base64.StdEncoding.EncodeToString([]byte(User+":"+password)))
}

// Home hides the user's logins from a test, and gives it a home of these files.
func Home(t testing.TB, files ...Entry) {
	t.Setenv("HOME", WriteDir(t, files...))
	for _, variable := range []string{"DOCKER_CONFIG", "DOCKER_AUTH_CONFIG", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, "")
	}
}
