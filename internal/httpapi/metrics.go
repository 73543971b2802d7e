package httpapi

import (
	"bytes"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/capbroker/capbroker/broker"
)

const metricsText = "text/plain; version=0.0.4; charset=utf-8"

// metrics is written by hand because Prometheus's library works for 0.4 ms at start-up,
// which every cap run would pay for. No label comes from a caller.
type metrics struct {
	mu sync.Mutex
	// The keys of requests and runs are labels, and those of durations are routes.
	requests, runs map[string]int64
	durations      map[string]*histogram
}

var bucketSeconds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 2.5, 10, 60}

type histogram struct {
	within [len(bucketSeconds)]int64
	count  int64
	sum    float64
}

func (m *metrics) lock() (unlock func()) {
	if m.mu.Lock(); m.requests == nil {
		m.requests, m.runs, m.durations = map[string]int64{}, map[string]int64{}, map[string]*histogram{}
	}
	return m.mu.Unlock
}

func (m *metrics) request(route string, status int, took time.Duration) {
	defer m.lock()()
	m.requests[fmt.Sprintf(`{route=%q,status="%d"}`, route, status)]++
	if m.durations[route] == nil {
		m.durations[route] = new(histogram)
	}
	h := m.durations[route]
	h.count, h.sum = h.count+1, h.sum+took.Seconds()
	for i, bound := range bucketSeconds {
		if took.Seconds() <= bound {
			h.within[i]++
		}
	}
}

func (m *metrics) run(result *broker.Result) {
	if !result.Replayed {
		defer m.lock()()
		m.runs[fmt.Sprintf(`{state=%q}`, result.State)]++
	}
}

type exposition struct{ bytes.Buffer }

func (e *exposition) family(name, kind, help string, samples map[string]int64) {
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	for _, labels := range slices.Sorted(maps.Keys(samples)) {
		fmt.Fprintln(e, name+labels, samples[labels])
	}
}

func (e *exposition) gauge(name, help string, value int) {
	e.family(name, "gauge", help, map[string]int64{"": int64(value)})
}

func (m *metrics) write(e *exposition) {
	defer m.lock()()
	e.family("cap_http_requests_total", "counter", "Requests that were answered.", m.requests)
	e.family("cap_http_runs_total", "counter", "Calls of execute, need and compose that ended, replays aside.", m.runs)
	const name = "cap_http_request_duration_seconds"
	e.family(name, "histogram", "Time to answer.", nil)
	for _, route := range slices.Sorted(maps.Keys(m.durations)) {
		h := m.durations[route]
		for i, bound := range bucketSeconds {
			fmt.Fprintf(e, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, route, bound, h.within[i])
		}
		fmt.Fprintf(e, "%s_bucket{route=%q,le=\"+Inf\"} %d\n%[1]s_sum{route=%[2]q} %[4]g\n%[1]s_count{route=%[2]q} %[3]d\n", name, route, h.count, h.sum)
	}
}

func (s *Server) writeMetrics(x *exchange) error {
	var e exposition
	s.metrics.write(&e)
	running, waiting := s.service.Load()
	e.gauge("cap_queue_running", "Calls that have a turn, on any transport.", running)
	e.gauge("cap_queue_waiting", "Calls that wait for a turn.", waiting)
	e.gauge("cap_held_result_bytes", "Size of the results that are held for polling.", s.calls.heldBytes())
	e.gauge("cap_event_streams", "Open streams of events.", s.streams.taken())
	behind := map[string]int64{}
	for i, delivery := range s.deliveries {
		count, err := delivery.Behind()
		if err != nil {
			return err
		}
		behind[`{sink="`+strconv.Itoa(i)+`"}`] = count
	}
	e.family("cap_sink_undelivered_events", "gauge", "Events that a sink has yet to take: files first, then webhooks.", behind)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	e.gauge("go_goroutines", "Goroutines that exist.", runtime.NumGoroutine())
	e.gauge("go_memstats_heap_alloc_bytes", "Bytes of heap objects.", int(memory.HeapAlloc))
	x.Header().Set("Content-Type", metricsText)
	_, err := x.Write(e.Bytes())
	return err
}
