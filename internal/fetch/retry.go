package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRetries = 4
	// A server that asks for a longer wait has a quota, which the user should
	// hear of now.
	maxRetryAfter = 30 * time.Second
)

func retrying(next http.RoundTripper, backoff time.Duration) http.RoundTripper {
	return &retryablehttp.RoundTripper{Client: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     next,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     maxRetries,
		RetryWaitMin: backoff,
		RetryWaitMax: maxRetryAfter,
		CheckRetry:   worthRetrying,
		Backoff:      retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}
}

// worthRetrying is true of a busy server and a dropped connection. A refused
// connection, an unknown host or a bad certificate will not mend in a second.
func worthRetrying(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if err != nil {
		dropped := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
		return dropped && ctx.Err() == nil, nil
	}
	busy := resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusRequestTimeout ||
		resp.StatusCode >= 500 && resp.StatusCode != http.StatusNotImplemented
	return busy && retryablehttp.DefaultBackoff(0, 0, 0, resp) <= maxRetryAfter, nil
}
