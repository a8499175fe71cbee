// Package sink writes a pipeline's rows topic into ClickHouse, exactly once.
package sink

import (
	"cmp"
	"context"
	"sync"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/meter"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/topics"
)

// Options describe one pipeline's sink.
type Options struct {
	Log      log.Log
	Topics   topics.Set
	Pipeline *config.Pipeline
	Target   *target.Target
	// Incarnation names this life of the topics: offsets mean nothing outside it.
	Incarnation string
	Meter       meter.Meter // may be nil
	// Backlog is how many bytes of the rows topic may be uncommitted before the log makes writers
	// wait, over all shards. The default is 128 MiB, which suits any log. More allows larger inserts.
	Backlog int64
}

// Service is the sink of one pipeline.
type Service struct {
	Options
	roundBytes int64
}

const (
	defaultBacklog   = 128 << 20
	defaultBatchRows = 1_000_000
)

// New makes a sink. It does not connect.
func New(o Options) *Service {
	if o.Meter == nil {
		o.Meter = meter.Discard{}
	}
	// Writers need room to run ahead while ClickHouse stores a round.
	return &Service{Options: o, roundBytes: cmp.Or(o.Backlog, defaultBacklog) / int64(o.shards()) * 9 / 20}
}

func (o *Options) shards() int { return max(o.Pipeline.Shards, 1) }

func (o *Options) batchRows() int { return cmp.Or(o.Pipeline.Sink.BatchRows, defaultBatchRows) }

// Work loads a shard until ctx ends or anything fails, for log.Own. Every start fences the earlier
// writers, asks ClickHouse which rows it has, and sends the rest.
//
// The committed offset reaches the shard's end only once every swap and delete is done.
func (s *Service) Work(ctx context.Context, shard log.Shard) error {
	ctx, cancel := context.WithCancel(ctx)
	var fetching sync.WaitGroup
	defer fetching.Wait()
	defer cancel()

	w, err := s.start(ctx, shard)
	if err != nil {
		return err
	}
	defer func() {
		w.closing.abort()
		w.open.abort()
	}()
	reader, err := s.Log.Read(ctx, s.Topics.Rows, shard.Index(), w.next)
	if err != nil {
		return err
	}
	input := make(chan fetched, 1)
	fetching.Go(func() {
		defer reader.Close()
		fetch(ctx, reader, input)
	})
	return w.run(ctx, input)
}

type fetched struct {
	records []log.Record
	next    int64
	err     error
}

func fetch(ctx context.Context, reader log.Reader, to chan<- fetched) {
	for {
		records, err := reader.Next(ctx)
		select {
		case to <- fetched{records, reader.Offset(), err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}
