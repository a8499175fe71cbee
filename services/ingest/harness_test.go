package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/embedded"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/topics"
	"github.com/hivetail/hivetail/pkg/warehouse"
)

// bench steps a worker by hand over local files and the embedded log, to reach the schedules that
// a running process meets only by chance.
type bench struct {
	*worker
	t        *testing.T
	dir      string
	options  Options
	owned    log.Shard
	pastErr  error
	typeOfN  string
	prepares int
}

func (b *bench) Prepare(_ context.Context, _ *hive.Table, claimant string) (string, []chtype.Column, error) {
	if b.prepares++; claimant != "" {
		// An owner that is about to be fenced would take the claim from the true one.
		manifest := b.options.Control.State().Manifest
		require.True(b.t, manifest != nil && manifest.Incarnation == claimant, "the table was claimed for an incarnation that is not in the log")
	}
	return "id", []chtype.Column{{Name: "n", Type: b.typeOfN}, {Name: "dt", Type: "String"}}, nil
}

func (b *bench) Past(context.Context, *hive.Table) (map[string]Past, error) { return nil, b.pastErr }

// newBench takes further settings of the pipeline, as in a flow mapping.
func newBench(t *testing.T, settings string) *bench {
	t.Parallel()
	b := &bench{t: t, dir: t.TempDir(), typeOfN: "UInt8"}
	b.put("t.sql", "CREATE TABLE t (n int) PARTITIONED BY (dt string)")
	b.put("c.yaml", fmt.Sprintf("pipelines:\n  p: {source: {ddl: t.sql, location: %q, settle: 1ms}, sink: {table: d.t}, %s}", b.dir, settings))
	c, err := config.Load(b.path("c.yaml"))
	require.NoError(t, err)
	require.NoError(t, c.Complete())
	l, err := embedded.Open(t.TempDir(), embedded.Options{})
	require.NoError(t, err)
	p, set, resolver := c.Pipelines[0], topics.Of("test", "p"), storage.NewResolver(c.HDFS)
	require.NoError(t, l.Ensure(t.Context(), set.Specs(1, p.HasDedupStage())...))
	view, err := control.Open(t.Context(), l, set.Control)
	require.NoError(t, err)

	shards, ended := make(chan log.Shard, 1), make(chan error, 1)
	go func() {
		ended <- l.Own(t.Context(), set.Group(topics.Ingest), set.Progress, func(ctx context.Context, shard log.Shard) error {
			shards <- shard
			<-ctx.Done()
			return nil
		})
	}()
	t.Cleanup(func() {
		require.NoError(t, <-ended)
		require.NoError(t, l.Close())
		require.NoError(t, resolver.Close())
	})
	b.owned, b.options = <-shards, Options{
		Log: l, Topics: set, Pipeline: p, Control: view, Env: warehouse.Env{Resolver: resolver}, Target: b,
		Shared: NewShared(0), Meter: meter.Discard{}, Logger: slog.New(slog.DiscardHandler), Outage: func(context.Context, int, error) {},
	}
	b.restart()
	return b
}

// restart goes on from what has been committed. No transaction may be open.
func (b *bench) restart() {
	var err error
	b.worker, err = New(b.options).newWorker(b.t.Context(), b.owned)
	require.NoError(b.t, err)
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// write makes a file that still counts as open.
func (b *bench) write(name, content string) {
	require.NoError(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	require.NoError(b.t, os.WriteFile(b.path(name), []byte(content), 0o644))

}

func (b *bench) date(name string, fromNow time.Duration) {
	at := time.Now().Add(fromNow)
	require.NoError(b.t, os.Chtimes(b.path(name), at, at))
}

// put makes a closed file.
func (b *bench) put(name, content string) {
	b.write(name, content)
	b.date(name, -time.Hour)
}

func (b *bench) remove(name string) { require.NoError(b.t, os.RemoveAll(b.path(name))) }

func (b *bench) gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	require.NoError(b.t, err)
	require.NoError(b.t, w.Close())
	return out.String()
}

// notice has the worker list everything again, without waiting for its polls.
func (b *bench) notice() {
	for _, branch := range b.watcher.branches {
		branch.due = true
	}
	require.NoError(b.t, b.watch(b.t.Context()))
	for _, p := range b.partitions {
		p.listAt(time.Now())
	}
}

func (b *bench) step() {
	b.notice()
	require.NoError(b.t, b.turn(b.t.Context()))
}

func (b *bench) until(done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); b.step() {
		require.True(b.t, time.Now().Before(deadline), "records: %v; progress: %+v", b.records(), b.stored())
	}
}

// stored is the committed progress of dt=1.
func (b *bench) stored() progress.Partition {
	book := progress.NewBook(false)
	_, err := log.Scan(b.t.Context(), b.Log, b.Topics.Progress, 0, log.Oldest, book.Apply)
	require.NoError(b.t, err)
	if p := book.Partitions["dt=1"]; p != nil {
		return *p
	}
	return progress.Partition{}
}

func (b *bench) records() (kinds []record.Kind) {
	_, err := log.Scan(b.t.Context(), b.Log, b.txn.output, 0, log.Oldest, func(r log.Record) error {
		h, err := record.HeaderOf(r)
		kinds = append(kinds, h.Kind)
		return err
	})
	require.NoError(b.t, err)
	return kinds
}

// load loads one file, dt=1/old.
func (b *bench) load() {
	b.put("dt=1/old", "1\n")
	b.until(func() bool { return b.stored().Sealed })
}
