package monitor

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hivetail/hivetail/pkg/meter"
)

// Process is what the metrics say of the process itself.
type Process struct {
	Role   string
	Memory int64
	// State maps each kind of stored state to its directory, which need not exist.
	State map[string]string
}

// Metrics is one process's registry.
type Metrics struct {
	registry *prometheus.Registry
	rows     *prometheus.CounterVec
	inserts  *prometheus.HistogramVec
}

// NewMetrics registers the process's own metrics, and the monitor's of the whole deployment.
func NewMetrics(process Process, m *Monitor) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(newCollector(m), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "hivetail_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"role": process.Role},
	}).Set(1)
	factory.NewGauge(prometheus.GaugeOpts{Name: "hivetail_memory_limit_bytes", Help: "The memory setting."}).Set(float64(process.Memory))
	for kind, dir := range process.State {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "hivetail_state_bytes", Help: "Disk used in state_dir.", ConstLabels: prometheus.Labels{"kind": kind},
		}, (&diskUse{dir: dir}).bytes)
	}
	return &Metrics{
		registry: registry,
		rows: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hivetail_rows_total", Help: "Rows that this process has committed, by what became of them.",
		}, []string{"pipeline", "outcome"}),
		inserts: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hivetail_insert_duration_seconds", Help: "Time of each insert into ClickHouse.",
			Buckets: []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"pipeline"}),
	}
}

// Handler serves the metrics in Prometheus' formats.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Meter counts a pipeline's work. Its counters start at 0, so that a first increase shows as one.
func (m *Metrics) Meter(pipeline string) meter.Meter {
	for _, outcome := range []meter.Outcome{meter.Read, meter.Loaded, meter.Duplicate, meter.Rejected} {
		m.rows.WithLabelValues(pipeline, string(outcome))
	}
	return pipelineMeter{m, pipeline}
}

type pipelineMeter struct {
	metrics  *Metrics
	pipeline string
}

func (p pipelineMeter) Rows(outcome meter.Outcome, n int64) {
	if n > 0 { // a counter panics at less
		p.metrics.rows.WithLabelValues(p.pipeline, string(outcome)).Add(float64(n))
	}
}

func (p pipelineMeter) Inserted(took time.Duration) {
	p.metrics.inserts.WithLabelValues(p.pipeline).Observe(took.Seconds())
}

const diskInterval = 30 * time.Second

// diskUse measures a directory, but not at every scrape.
type diskUse struct {
	dir string

	mu       sync.Mutex
	measured time.Time
	total    int64
}

func (d *diskUse) bytes() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.measured) > diskInterval {
		d.measured, d.total = time.Now(), 0
		// Files come and go meanwhile, and what cannot be seen counts as gone.
		_ = filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, _ error) error {
			var stat syscall.Stat_t
			if syscall.Lstat(path, &stat) == nil {
				d.total += stat.Blocks * 512
			}
			return nil
		})
	}
	return float64(d.total)
}
