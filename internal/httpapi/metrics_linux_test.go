package httpapi

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestPrometheusReadsTheMetrics(t *testing.T) {
	s := serve(t, Config{})
	for range 3 {
		s.raw(200, s.bot, "POST /v1/execute", slugify)
	}
	_, text, _ := strings.Cut(s.raw(200, s.kim, "GET /metrics", ""), "\r\n\r\n")

	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	s.ok(err)
	runs := families["cap_http_runs_total"].GetMetric()[0].GetCounter().GetValue()
	durations := families["cap_http_request_duration_seconds"].GetMetric()[0].GetHistogram()
	buckets := durations.GetBucket()
	if runs != 3 || durations.GetSampleCount() != 3 || len(buckets) != len(bucketSeconds)+1 || buckets[len(buckets)-2].GetCumulativeCount() != 3 {
		t.Errorf("it read %v runs, and the durations %v", runs, durations)
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
}
