package monitor

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/topics"
)

// scrapeWait keeps a log that hangs from failing a whole scrape.
const scrapeWait = 2 * time.Second

// collector turns the status into the gauges that are the same in every process.
type collector struct {
	monitor *Monitor

	up, lagSeconds, backlog, lagRecords, retention, verdict, failing, held, rows *prometheus.Desc
}

func newCollector(m *Monitor) *collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("hivetail_"+name, help, append([]string{"pipeline"}, labels...), nil)
	}
	return &collector{
		monitor:    m,
		up:         describe("status_up", "Whether this process can read the pipeline's status from the log."),
		lagSeconds: describe("lag_seconds", "Time since the oldest data waiting for the stage was first seen.", "stage"),
		backlog:    describe("source_backlog_bytes", "Bytes that ingest has listed and not read."),
		lagRecords: describe("lag_records", "Records waiting in the log for the stage.", "stage"),
		retention:  describe("retention_left_seconds", "Time until retention may drop a record that waits for the stage.", "stage"),
		verdict:    describe("verdict", "1 for the pipeline's present verdict, 0 for the others.", "verdict"),
		failing:    describe("stage_failing", "Whether a shard of the stage reports an error.", "stage"),
		held:       describe("held_partitions", "Partitions that wait for a person."),
		rows:       describe("current_rows", "Rows of the partitions' present versions, by what became of them.", "outcome"),
	}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{c.up, c.lagSeconds, c.backlog, c.lagRecords, c.retention, c.verdict, c.failing, c.held, c.rows} {
		out <- d
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	// A few pipelines are read for each scrape. Of many, the readings at the usual pace must do.
	maxAge := time.Duration(len(c.monitor.watches)) * pacePerPipeline
	for _, p := range c.monitor.Status(ctx, "", maxAge) {
		c.collect(p, func(d *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, append([]string{p.Name}, labels...)...)
		})
	}
}

func (c *collector) collect(p *status.Pipeline, gauge func(*prometheus.Desc, float64, ...string)) {
	if gauge(c.up, oneIf(p.Verdict != status.Unknown)); p.Verdict == status.Unknown {
		return
	}
	for _, verdict := range status.Verdicts() {
		gauge(c.verdict, oneIf(verdict == p.Verdict), string(verdict))
	}
	gauge(c.held, float64(p.Held))
	gauge(c.rows, float64(p.Rows.Read), string(meter.Read))
	gauge(c.rows, float64(p.Rows.Loaded), string(meter.Loaded))
	gauge(c.rows, float64(p.Rows.Duplicate), string(meter.Duplicate))
	gauge(c.rows, float64(p.Rows.Rejected), string(meter.Rejected))
	for _, stage := range p.Stages {
		name := string(stage.Stage)
		gauge(c.lagSeconds, stage.Seconds, name)
		if stage.Stage == topics.Ingest {
			gauge(c.backlog, float64(stage.BacklogBytes))
		} else {
			gauge(c.lagRecords, float64(stage.Records), name)
		}
		failing, retention := false, math.Inf(1)
		for _, shard := range stage.Shards {
			if failing = failing || shard.Error != ""; shard.RetentionSeconds != nil {
				retention = min(retention, *shard.RetentionSeconds)
			}
		}
		if gauge(c.failing, oneIf(failing), name); !math.IsInf(retention, 1) {
			gauge(c.retention, retention, name)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
