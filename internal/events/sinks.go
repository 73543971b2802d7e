package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/text"
)

// Sink takes events in order.
type Sink struct {
	// Name is fit for a log: it holds no credential.
	Name string
	// key says which cursor is the sink's.
	key string
	// send returns how many events, from the first, have arrived for good.
	send func(ctx context.Context, page []Event) (int, error)
}

// File appends a line of JSON for each event. The file is opened for each batch,
// so it can be rotated by renaming it.
func File(path string) (Sink, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = appendLines(path, nil)
	}
	if err != nil {
		return Sink{}, fault.New(fault.Usage, "cannot write events: %w", err)
	}
	return Sink{Name: path, key: path, send: func(_ context.Context, page []Event) (int, error) {
		if err := appendLines(path, page); err != nil {
			return 0, err
		}
		return len(page), nil
	}}, nil
}

func appendLines(path string, page []Event) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	var lines bytes.Buffer
	// A line that a crash or a full disk cut short must not spoil the next.
	if end, err := file.Seek(0, io.SeekEnd); err == nil && end > 0 {
		last := make([]byte, 1)
		if _, err := file.ReadAt(last, end-1); err == nil && last[0] != '\n' {
			lines.WriteByte('\n')
		}
	}
	for _, event := range page {
		if err := json.NewEncoder(&lines).Encode(event); err != nil {
			return err
		}
	}
	if _, err := file.Write(lines.Bytes()); err != nil {
		return err
	}
	return file.Sync()
}

// Webhook posts each event by itself. Only a 2xx answer counts, and redirects
// are not followed. A user and password in the URL are sent as Basic authentication,
// so the address may be @FILE, which other users cannot see in a process list.
func Webhook(address string) (Sink, error) {
	if path, inFile := strings.CutPrefix(address, "@"); inFile {
		content, err := os.ReadFile(path)
		if err == nil {
			content, err = text.Decode(content)
		}
		if err != nil {
			return Sink{}, fault.New(fault.Usage, "cannot read the webhook's URL: %w", err)
		}
		address = strings.TrimSpace(string(content))
	}
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || target.Scheme != "https" && (target.Scheme != "http" || !fetch.IsLoopback(target.Hostname())) {
		return Sink{}, fault.New(fault.Usage, "a webhook is an https:// URL, or an http:// URL on loopback")
	}
	client := &http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// The path is often a secret too, and a new password is not a new sink.
	name := target.Scheme + "://" + target.Host
	return Sink{Name: name, key: name + target.RequestURI(), send: func(ctx context.Context, page []Event) (int, error) {
		for i, event := range page {
			if err := post(ctx, client, address, event); err != nil {
				return i, err
			}
		}
		return len(page), nil
	}}, nil
}

func post(ctx context.Context, client *http.Client, address string, event Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/cloudevents+json")
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection is kept
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
