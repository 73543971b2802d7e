package fetch

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// cutOff drops the connection after some bytes of the body.
type cutOff struct {
	http.ResponseWriter
	left int
}

func (c *cutOff) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		c.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestDownloadResumes(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < 8<<20; i++ {
		fmt.Fprintln(&text, i)
	}
	content := text.String()
	for name, c := range map[string]struct {
		ranges   bool
		cuts     []int // the last one repeats
		requests int64
		whole    bool
	}{
		"by range":                       {true, []int{1000, 5, len(content)}, 3, true},
		"from the start":                 {false, []int{1000, 5, len(content)}, 3, true},
		"as long as it makes progress":   {true, []int{1<<20 + 100}, 8, true},
		"not when it gets nowhere":       {false, []int{2 << 20}, 1 + maxRetries, false},
		"not when it merely trickles in": {true, []int{1}, 1 + maxRetries, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
				if !c.ranges {
					r.Header.Del("Range")
				}
				cut := c.cuts[min(int(n), len(c.cuts))-1]
				http.ServeContent(&cutOff{w, cut}, r, "", time.Time{}, strings.NewReader(content))
			})
			body, err := read(Download, patient(t, Options{}), request(t, s.URL))
			if !c.whole {
				wantFault(t, err, fault.Unavailable, "unexpected EOF")
			} else if body != content || err != nil {
				t.Errorf("got %d bytes of %d: %v", len(body), len(content), err)
			}
			if got := s.requests.Load(); got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
		})
	}
}

func TestShorterContentOnResumingIsNoCleanEnd(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
		if n == 1 {
			w = &cutOff{w, 8}
			fmt.Fprint(w, "0123456789")
		}
		fmt.Fprint(w, "01")
	})
	_, err := read(Download, patient(t, Options{}), request(t, s.URL))
	wantFault(t, err, fault.Unavailable, "unexpected EOF")
}

func TestSlowReaderIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := &watchedBody{body: io.NopCloser(strings.NewReader("ab")), limit: time.Second, cancel: func() { t.Error("cancelled") }}
		for range 2 {
			if _, err := body.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
		}
	})
}

func TestLimit(t *testing.T) {
	if err := iotest.TestReader(Limit(strings.NewReader("12345"), 5, "the page"), []byte("12345")); err != nil {
		t.Error(err)
	}
	got, err := io.ReadAll(Limit(strings.NewReader("123456"), 5, "the page"))
	if wantFault(t, err, fault.TooLarge, "the page"); string(got) != "12345" {
		t.Errorf("got %q", got)
	}
}
