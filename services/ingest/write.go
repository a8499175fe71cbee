package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/rejects"
)

// Chunks are sized so that each shard's share just fills a record, within these bounds.
const (
	firstChunkBytes = 1 << 20
	minChunkBytes   = 256 << 10
	maxChunkBytes   = 6 << 20
	recordFill      = 0.88
)

// pack decodes and packs a step's chunk.
func (r round) pack(s *step) *step {
	if s.chunk == nil || s.known && !r.Pipeline.Stateful() {
		return s
	}
	if s.task.only != nil {
		if s.only = rowsWithin(s.task.only, s.chunk); len(s.only) == 0 {
			return s
		}
	}
	batch, err := s.chunk.Decode()
	if err != nil {
		s.err = err
		return s
	}
	defer batch.Release()
	if s.err = intake.CheckDelimiter(batch, s.task.input.Path); s.err != nil {
		return s
	}
	s.out, s.err = r.plan.Pack(intake.Input{Batch: batch, Partition: s.partition.place, FirstRow: s.chunk.Start.Row, Only: s.only, Known: s.known})
	r.steer(s)
	return s
}

func (r round) steer(s *step) {
	bytes, rows := 0, 0
	for _, body := range s.out.Bodies {
		bytes, rows = bytes+len(body.Value)+record.ReservedRowBytes*body.Rows, rows+body.Rows
	}
	records := 1
	if r.Pipeline.Dedup != nil {
		records = r.Pipeline.Shards
	}
	fill := max(float64(bytes)/float64(r.plan.BodyBytes()), float64(rows)/record.MaxRows) / float64(records)
	// A file's last chunk is short, and says nothing of how much more would have fitted.
	if rows > 0 && (fill > recordFill || s.chunk.End.Offset < s.task.input.Size && s.only == nil) {
		// A load's records are larger, and so are its chunks unless many cores each hold some.
		largest := max(maxChunkBytes, 8*r.plan.BodyBytes()/max(packers(), 2))
		r.chunkBytes.Store(int64(min(max(float64(s.asked)*recordFill/fill, minChunkBytes), float64(largest))))
	}
}

// write adds a step to the transaction.
func (r round) write(ctx context.Context, s *step) error {
	r.txn.mu.Lock()
	defer r.txn.mu.Unlock()
	var err error
	p := s.partition
	p.served = time.Now()
	switch {
	case p.failed.Load():
	case s.err != nil:
		p.failed.Store(true)
		err = r.fail(ctx, p, explain(s))
	case s.task == nil:
		err = r.finish(ctx, p)
	case s.chunk == nil:
		err = r.writeEnd(ctx, s.task)
	case s.task.only != nil:
		err = r.writeRetried(ctx, s)
	default:
		err = r.writeChunk(ctx, s)
	}
	if err != nil {
		return err
	}
	return r.txn.commitIfDue(ctx)
}

func explain(s *step) error {
	switch t := s.task; {
	case errors.Is(s.err, text.ErrLineExtended):
		return changedError{s.err}
	case t.growing && !t.tailable && !fault.IsUnavailable(s.err) && !errors.As(s.err, new(changedError)):
		return unfinishedError{s.err}
	default:
		return s.err
	}
}

// progressOf returns a task's file as stored, brought up to what the task found on opening it.
func (r round) progressOf(t *task) *progress.File {
	p := t.partition
	f := p.files[t.entry.ID]
	if f == nil {
		f = &progress.File{ID: t.entry.ID, Order: p.NextOrder}
		p.files[f.ID] = f
		p.NextOrder++
	}
	f.Path, f.Checked, f.Sample = t.entry.Path, t.input.Size, t.sample
	f.ListedSize, f.ListedTime = t.entry.Size, t.entry.ModTime.UnixNano()
	return f
}

func (r round) writeChunk(ctx context.Context, s *step) error {
	p, f := s.partition, r.progressOf(s.task)
	bytes := max(s.chunk.End.Offset-f.Position.Offset, 0)
	f.Position, f.Done = s.chunk.End, false
	p.Backlog, p.Active = max(p.Backlog-bytes, 0), time.Now()
	r.txn.report.Bytes += bytes
	if err := r.txn.touch(ctx, p, f); err != nil {
		return err
	}
	if s.known {
		return r.txn.rows(ctx, headerOf(s, f, record.Known), s.out.Bodies)
	}
	if p.Add(s.out.Counts); s.out.Counts.Rejected > 0 && p.RejectedUnder == 0 {
		p.RejectedUnder = r.plan.Strictness()
	}
	r.txn.report.Add(s.out.Counts)
	return r.writeRows(ctx, s, f, rejects.Batch{Rows: s.out.Rejects})
}

// writeRetried writes the rows that fit now. Those that still do not stay rejected as they were.
func (r round) writeRetried(ctx context.Context, s *step) error {
	var fit []int64
	for _, index := range s.only {
		row := s.chunk.Start.Row + int64(index) + 1
		if _, still := slices.BinarySearchFunc(s.out.Rejects, row, func(r rejects.Row, row int64) int { return int(r.Row - row) }); !still {
			fit = append(fit, row)
		}
	}
	p := s.partition
	p.Rejected -= int64(len(fit))
	r.txn.report.Retried += int64(len(fit))
	if err := r.txn.touch(ctx, p); err != nil {
		return err
	}
	return r.writeRows(ctx, s, p.files[s.task.entry.ID], rejects.Batch{Retried: fit})
}

func (r round) writeRows(ctx context.Context, s *step, f *progress.File, rejected rejects.Batch) error {
	p := s.partition
	rejected.Origin = rejects.Origin{Partition: p.Name, Generation: p.Generation, File: s.task.input.Path, FileID: f.ID}
	if err := r.txn.append(ctx, rejected.Records(r.Topics.Rejects)...); err != nil {
		return err
	}
	return r.txn.rows(ctx, headerOf(s, f, record.Data), s.out.Bodies)
}

func headerOf(s *step, f *progress.File, kind record.Kind) record.Header {
	p := s.partition
	return record.Header{
		Kind: kind, Partition: p.Name, Generation: p.Generation, Seen: p.seen,
		File: s.task.input.Path, FileOrder: f.Order, FirstRow: s.chunk.Start.Row,
	}
}

func (r round) writeEnd(ctx context.Context, t *task) error {
	p := t.partition
	p.pending = p.pending[1:]
	if t.unready {
		p.unready = append(p.unready, t.entry)
	}
	if t.unready || t.only != nil {
		return nil
	}
	var before progress.File
	if f := p.files[t.entry.ID]; f != nil {
		before = *f
	}
	f := r.progressOf(t)
	f.Done = !t.growing || !t.tailable
	if *f == before {
		return nil
	}
	return r.txn.touch(ctx, p, f)
}
