package simple

import (
	"crypto/md5" //nolint:gosec // older indexes give nothing better
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func connect(t *testing.T, indexes ...string) *Client {
	t.Helper()
	transport, err := fetch.NewClient(fetch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	client := &Client{HTTP: transport}
	for _, index := range indexes {
		parsed, _ := url.Parse(index)
		client.Indexes = append(client.Indexes, parsed)
	}
	return client
}

func TestBothFormatsGiveTheSameFiles(t *testing.T) {
	hash := digest.FromString("wheel")
	const first, second = "demo-2.1+cpu-py3-none-any.whl", "Demo-1.0-py3-none-any.whl"
	for contentType, body := range map[string]string{
		"text/html; charset=utf-8": `<BASE href="/files/"><a href=demo-3.tar.gz>x</a><a href="other-1-py3-none-any.whl">
			<A data-requires-python='&gt;=3.8,&#60;4' data-dist-info-metadata="sha256=00"
			   HREF="demo-2.1%2Bcpu-py3-none-any.whl?a=1&amp;b=2#sha256=` + strings.ToUpper(hash.Encoded()) + `">any text</a>
			<a href="demo-9-py3-none-any.whl#sha256=short"><a href="%zz.whl"><a href="` + second + `#md5=1" data-yanked>`,
		"application/vnd.pypi.simple.v1+json": `{"meta": {"api-version": "1.4"}, "files": [
			{"filename": "demo-3.tar.gz", "url": "x"}, 7, {"filename": "demo-8-py3-none-any.whl", "url": 7},
			{"filename": "` + first + `", "url": "/files/demo-2.1%2Bcpu-py3-none-any.whl?a=1&b=2", "yanked": "",
			 "hashes": {"sha256": "` + hash.Encoded() + `"}, "requires-python": ">=3.8,<4", "core-metadata": {"sha256": "00"}},
			{"filename": "` + second + `", "url": "../../files/` + second + `", "requires-python": null, "yanked": "broken"}]}`,
	} {
		origin := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		})
		files, err := connect(t, origin+"/simple").Files(t.Context(), "demo")
		var got string
		for _, f := range files {
			address, _ := f.address(".metadata")
			got += fmt.Sprintln(f.Filename, f.Digest, f.RequiresPython, f.Yanked, f.metadataDigest, address.RequestURI())
		}
		want := fmt.Sprintln(first, hash, ">=3.8,<4 false sha256:00 /files/demo-2.1%2Bcpu-py3-none-any.whl.metadata?a=1&b=2") +
			fmt.Sprintln(second, "  true  /files/"+second+".metadata")
		if got != want {
			t.Errorf("%s: %v\n got %s\nwant %s", contentType, err, got, want)
		}
	}
}

func TestSearchAcrossIndexes(t *testing.T) {
	private := wheeltest.Serve(t, wheeltest.Wheel{Name: "both", Version: "1"})
	public := wheeltest.Serve(t, wheeltest.Wheel{Name: "both", Version: "99"}, wheeltest.Wheel{Name: "public", Version: "2"})
	client := connect(t, private.URL, public.URL)
	for project, want := range map[string]string{"both": "1", "public": "2"} {
		if files, err := client.Files(t.Context(), project); err != nil || len(files) != 1 || files[0].Version != want {
			t.Errorf("%s: %v, %v", project, files, err)
		}
	}
	if _, err := client.Files(t.Context(), "absent"); !fault.Is(err, fault.NotFound) {
		t.Errorf("error = %v", err)
	}

	asked := len(public.Requests())
	for code, answer := range map[fault.Code]http.HandlerFunc{
		fault.Unauthorized: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		fault.NotFound:     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<p>Please log in") },
		fault.Unavailable: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `<meta name="pypi:repository-version" content="2.0">`)
		},
		fault.TooLarge: func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxPage+1)) },
	} {
		_, err := connect(t, serve(t, answer), public.URL).Files(t.Context(), "both")
		if !fault.Is(err, code) || len(public.Requests()) != asked {
			t.Errorf("%s should stop the search: %v", code, err)
		}
	}
}

func TestLoginGoesToItsOriginOnly(t *testing.T) {
	client := connect(t, "https://a:1@index.example/one/simple", "https://b:2@index.example/two/simple")
	client.Logins = map[string]*url.Userinfo{"files.example": url.User("netrc")}
	for address, want := range map[string]string{
		"https://index.example/one/f.whl": "a:1", "https://INDEX.example:443/two/f.whl": "b:2", "https://files.example/f": "netrc",
		"http://index.example/one": "", "https://index.example:8443/one": "", "https://cdn.index.example/one": "",
		"http://files.example/f": "",
	} {
		parsed, _ := url.Parse(address)
		if got := client.login(parsed).String(); got != want {
			t.Errorf("%s gets %q, want %q", address, got, want)
		}
	}
}

func TestUnsafeLinksAreRefused(t *testing.T) {
	page := &url.URL{Scheme: "https", Host: "index.example"}
	for _, link := range []string{"file:///etc/passwd", "http://files.example/unhashed.whl"} {
		if _, err := (File{page: page, link: link}).address(""); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s: error = %v", link, err)
		}
	}
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestPeekReadsLittle(t *testing.T) {
	for _, html := range []bool{false, true} {
		index := &wheeltest.Index{HTML: html}
		index.Add(wheeltest.Wheel{Name: "demo", Requires: []string{"lib"}, Files: map[string]string{"z.so": strings.Repeat("x", 3<<20)}})
		var sent atomic.Int64
		var noRanges atomic.Bool
		client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if noRanges.Load() {
				r.Header.Del("Range")
			}
			index.ServeHTTP(countingWriter{w, &sent}, r)
		})+"/simple")
		files, err := client.Files(t.Context(), "demo")
		if err != nil {
			t.Fatal(err)
		}
		if w := client.Peek(t.Context(), files[0], 1<<20); w == nil || w.RequiresDist[0] != "lib" || sent.Load() > 1<<20 {
			t.Errorf("Peek = %v after %d bytes", w, sent.Load())
		}
		if noRanges.Store(true); client.Peek(t.Context(), files[0], 1<<20) != nil {
			t.Error("a whole file was taken for a range")
		}
	}
}

func page(t *testing.T, body string) ([]File, error) {
	t.Helper()
	return connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		}
		_, _ = io.WriteString(w, body)
	})).Files(t.Context(), "demo")
}

func TestRefusedPages(t *testing.T) {
	for says, c := range map[string]struct {
		body string
		code fault.Code
	}{
		"250000 links":          {strings.Repeat("<a>", 250_001), fault.TooLarge},
		"250000 array elements": {`{"files":[` + strings.Repeat("0,", 250_000) + "0]}", fault.TooLarge},
		"100 deep":              {`{"x":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", fault.TooLarge},
		"one tag":               {"<a" + strings.Repeat(" b", 1<<20) + ">", fault.TooLarge},
		"malware":               {`{"files":[],"project-status":{"status":"quarantined","reason":"malware"}}`, fault.NotFound},
		"lists no files":        {"", fault.NotFound},
	} {
		if _, err := page(t, c.body); !fault.Is(err, c.code) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: error = %v", says, err)
		}
	}
}

func TestOtherHashesAreChecked(t *testing.T) {
	const name = "demo-1-py3-none-any.whl"
	for _, body := range []string{
		fmt.Sprintf(`<a href="%s#md5=%X">`, name, md5.Sum([]byte("right"))), //nolint:gosec // older indexes give nothing better
		fmt.Sprintf(`{"files":[{"filename":%q,"url":%[1]q,"hashes":{"md5":"00","sha512":"%x"}}]}`, name, sha512.Sum512([]byte("right"))),
	} {
		for _, content := range []string{"right", "wrong"} {
			files, err := page(t, body)
			if err != nil {
				t.Fatal(err)
			}
			files[0].link = serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
			if _, err = download(t, files[0]); fault.Is(err, fault.Integrity) != (content == "wrong") {
				t.Errorf("%s bytes for %s: %v", content, body, err)
			}
		}
	}
}

func download(t *testing.T, f File) ([]byte, error) {
	body, _, err := connect(t).Download(t.Context(), f)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func TestDownloadWithNoHashIsNotSpliced(t *testing.T) {
	link := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "6")
		_, _ = io.WriteString(w, map[bool]string{true: "old", false: "newnew"}[r.Header.Get("Range") == ""])
	})
	if got, err := download(t, File{page: &url.URL{Scheme: "http"}, link: link}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPeekKeepsABoundedNumberOfRanges(t *testing.T) {
	address, _ := url.Parse(serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("content"))
	}))
	for held, wantRead := range map[int]bool{31: true, 32: false} {
		remote := &remoteFile{ctx: t.Context(), client: connect(t), address: address, size: 7, window: 1, ranges: make([]byteRange, held)}
		if _, err := remote.ReadAt(make([]byte, 1), 0); (err == nil) != wantRead {
			t.Errorf("with %d ranges: %v", held, err)
		}
	}
}

func FuzzPage(f *testing.F) {
	f.Add([]byte(`<a href="demo-1-py3-none-any.whl#sha256=00" data-core-metadata="a=b">`))
	f.Add([]byte(`{"files": [{"filename": "demo-1-py3-none-any.whl", "url": "x", "yanked": {}, "core-metadata": []}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		fromHTML, _ := parseHTML(body)
		fromJSON, _ := parseJSON(body)
		for _, file := range (listing{Links: append(fromHTML.Links, fromJSON.Links...)}).wheels("demo", &url.URL{Scheme: "https"}) {
			if strings.Contains(file.Filename, "/") || file.Digest != "" && file.Digest.Validate() != nil {
				t.Errorf("unsafe file %+v", file)
			}
			_, _ = file.address(".metadata")
		}
	})
}
