//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/internal/shareddata"
)

func TestPolicyCanRequireARealSigner(t *testing.T) {
	t.Parallel()
	const github = "https://token.actions.githubusercontent.com"
	u := newUser(t, root, "CAP_INDEX_URL="+serveAbi3info(t))
	u.cap(0, "doctor")
	for signer, status := range map[[2]string]int{
		{github, "https://github.com/woodruffw/abi3info/*"}:                   0,
		{github, "https://github.com/woodruffw/other/*"}:                      126,
		{github, "woodruffw/abi3info/*"}:                                      126,
		{"https://issuer.example", "https://github.com/woodruffw/abi3info/*"}: 126,
	} {
		policy := fmt.Sprintf(`permit (principal, action, resource);
			forbid (principal, action == Action::"run", resource is Package) when { resource.role == "artifact" }
			unless { resource.issuer == %q && resource.identity like %q };`, signer[0], signer[1])
		check(t, os.WriteFile(filepath.Join(u.home, "policy.cedar"), []byte(policy), 0o600))
		result := u.run(status, "pypi:abi3info==2024.10.8", "--symbol", "abi3info.models.PyVersion.parse_dotted", "--input", `["3.9"]`, "--approve")
		equal(t, "the provenance", result.Receipt.Provenance[0].Status, "verified")
	}
}

// serveAbi3info is an index of the real wheel with its real provenance.
func serveAbi3info(t *testing.T) string {
	const wheel = "abi3info-2024.10.8-py3-none-any.whl"
	dir := t.TempDir()
	tool(t, "python3", "-m", "pip", "download", "--quiet", "--no-deps", "--dest", dir, "abi3info==2024.10.8")
	provenance := shareddata.Path(t, "sigstore/"+wheel+".provenance")
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(dir)))
	routes.HandleFunc("/provenance", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, provenance) })
	routes.HandleFunc("/abi3info/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<a href="/%s" data-provenance="/provenance">`, wheel)
	})
	index := httptest.NewServer(routes)
	t.Cleanup(index.Close)
	return index.URL
}
