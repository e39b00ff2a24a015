package httpapi

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/simidx/simidx/index"
)

// metrics has a registry of its own, so that a program may have many handlers.
type metrics struct {
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	lines    *prometheus.CounterVec
	page     http.Handler
}

func newMetrics(h *Handler) *metrics {
	m := &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "simidx_requests_total", Help: "Requests answered. A stream that failed counts under the status of its error.",
		}, []string{"route", "status"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "simidx_request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.0001, 3, 13),
		}, []string{"route"}),
		lines: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "simidx_stream_lines_total", Help: "Lines of streams answered.",
		}, []string{"route"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.seconds, m.lines,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "simidx_requests_in_flight", Help: "Requests and streams being served."}, func() float64 {
			h.mu.Lock()
			defer h.mu.Unlock()
			return float64(h.active)
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "simidx_bytes_in_flight", Help: "Memory set aside for them."}, func() float64 {
			return float64(h.limits.waiting.used.Load() + h.limits.working.used.Load())
		}),
		indexCollector{
			x:         h.x,
			documents: prometheus.NewDesc("simidx_documents", "Documents in the index.", nil, nil),
			bytes:     prometheus.NewDesc("simidx_index_bytes", "Space that the index takes.", nil, nil),
		},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	m.page = promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true})
	return m
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (c *call) scrape() error {
	c.abandonBody()
	_ = c.connection.SetWriteDeadline(c.deadline().Add(probeTimeout))
	c.metrics.page.ServeHTTP(c.w, c.r)
	return nil
}

// An indexCollector reports nothing while the index cannot be read, which is not zero.
type indexCollector struct {
	x                *index.Index
	documents, bytes *prometheus.Desc
}

func (c indexCollector) Describe(to chan<- *prometheus.Desc) {
	to <- c.documents
	to <- c.bytes
}

func (c indexCollector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	if stats, err := c.x.Stats(ctx); err == nil {
		to <- prometheus.MustNewConstMetric(c.documents, prometheus.GaugeValue, float64(stats.Documents))
		to <- prometheus.MustNewConstMetric(c.bytes, prometheus.GaugeValue, float64(stats.Bytes))
	}
}
