// Package demo sets up a throwaway warehouse, with the servers that a pipeline needs.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
)

// The names of the demo's pipeline and its ClickHouse table.
const (
	Pipeline = "ad_events"
	Table    = "ad_report.dwd_ad_event_inc"
)

const (
	rowsPerDay = 100_000
	seed       = 1
	// While it is followed, the newest day grows by this many rows a second.
	rowsPerSecond = 2_000
)

var days = [...]string{"2023-06-05", "2023-06-06", "2023-06-07"}

// Stack is a running demo. Everything that it stores lies in one temporary directory.
type Stack struct {
	ConfigFile string
	ClickHouse *devstack.ClickHouse

	dir     string
	closers []func()
}

// Start writes the warehouse and starts the servers on loopback. say hears of each step.
func Start(ctx context.Context, say func(string)) (_ *Stack, err error) {
	s := new(Stack)
	if s.dir, err = os.MkdirTemp("", "hivetail-demo-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	say("Starting ClickHouse (fetched with npm the first time), Kafka and NATS")
	if s.ClickHouse, err = devstack.StartClickHouse(ctx, s.path("clickhouse"), devstack.ClickHouseOptions{}); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.ClickHouse.Close)
	kafka, err := devstack.StartFakeKafka(s.path("kafka"))
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, kafka.Close)
	nats, err := devstack.StartNATS(ctx, s.path("nats"), 1)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, nats.Close)

	say(fmt.Sprintf("Writing %d days of advertising events as a Hive text table", len(days)))
	events := sample.AdEvents()
	for i, day := range days {
		rows := sample.Rows{Seed: seed + uint64(i), Count: rowsPerDay, Files: 2}
		if _, err := events.Write(ctx, storage.Local(), s.path("warehouse", "dt="+day), rows); err != nil {
			return nil, err
		}
	}
	s.ConfigFile = s.path("hivetail.yaml")
	config := fmt.Sprintf(`kafka: {brokers: [%q]}
nats: {url: %q}
clickhouse: {url: %q}
state_dir: state
pipelines:
  %s:
    source: {ddl: ad_events.sql, location: warehouse}
    dedup: {}
    count: [client_province, event_type]
    id: {column: id}
    sink: {table: %s, order_by: [event_time]}
    shards: 2
`, kafka.Brokers[0], nats.URL(), s.ClickHouse.URL(), Pipeline, Table)
	return s, errors.Join(
		os.WriteFile(s.ConfigFile, []byte(config), 0o600),
		os.WriteFile(s.path("ad_events.sql"), []byte(events.DDL(s.path("warehouse"))), 0o600))
}

func (s *Stack) path(elements ...string) string {
	return filepath.Join(append([]string{s.dir}, elements...)...)
}

// Feed appends to a file of the newest day, as a log collector would, until ctx ends.
func (s *Stack) Feed(ctx context.Context) (err error) {
	last := len(days) - 1
	file, err := os.Create(s.path("warehouse", "dt="+days[last], "events.open"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	const perSecond = 10
	ticker := time.NewTicker(time.Second / perSecond)
	defer ticker.Stop()
	events := sample.AdEvents()
	for rows := (sample.Rows{Seed: seed + uint64(last), First: rowsPerDay, Count: rowsPerSecond / perSecond}); ; rows.First += rows.Count {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if _, err := file.Write(events.AppendLines(nil, rows)); err != nil {
			return err
		}
	}
}

// Close stops the servers and removes the directory.
func (s *Stack) Close() error {
	for _, closer := range s.closers {
		closer()
	}
	return os.RemoveAll(s.dir)
}
