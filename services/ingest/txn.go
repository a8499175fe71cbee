package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/intake"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/record"
)

// A transaction is committed when it has this many bytes or is this old, and whenever there is
// nothing more to read.
const (
	commitBytes = 16 << 20
	commitAge   = 200 * time.Millisecond
	// appendPatience bounds a service's wait for room in the log, during which it keeps other
	// pipelines from reading.
	appendPatience = 10 * time.Second
)

// txn is a worker's open transaction: rows, rejects and markers, and the progress that they make.
type txn struct {
	// mu is held by whoever uses the transaction or changes a partition while a round runs.
	mu sync.Mutex

	w      *worker
	writer progress.Writer
	output string // the topic for rows

	opened     time.Time // zero if nothing is appended
	bytes      int
	partitions map[*partition]map[*progress.File]bool // whose progress is to be stored
	report     Report
	nextShard  int
	pulse      progress.Pulse // as last stored
}

func (t *txn) append(ctx context.Context, records ...log.Record) error {
	if t.opened.IsZero() {
		t.opened = time.Now()
	}
	for _, r := range records {
		t.bytes += len(r.Value)
	}
	if t.w.Once {
		return t.w.shard.Append(ctx, records...)
	}
	patient, cancel := context.WithTimeout(ctx, appendPatience)
	defer cancel()
	err := t.w.shard.Append(patient, records...)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fault.Unavailablef("the log has no room for more of topic %s; ingest goes on when the stages after it do", t.output)
	}
	return err
}

// touch has the progress of a partition, and of some of its files, stored at the commit. It begins
// a generation that has not been announced.
func (t *txn) touch(ctx context.Context, p *partition, files ...*progress.File) error {
	if p.past >= pastAdopted {
		return t.touchAdopted(ctx, p)
	}
	touched := t.partitions[p]
	if touched == nil {
		touched = map[*progress.File]bool{}
		t.partitions[p] = touched
	}
	for _, f := range files {
		touched[f] = true
	}
	if !p.unannounced {
		return nil
	}
	p.unannounced = false
	for _, f := range p.files {
		touched[f] = true
	}
	return t.mark(ctx, p, record.Begin, nil)
}

// touchAdopted stores only the hold of a partition whose progress is the target's, so that the
// target is asked again after a restart.
func (t *txn) touchAdopted(ctx context.Context, p *partition) error {
	return t.append(ctx, t.writer.Partition(&progress.Partition{Name: p.Name, Hold: p.Hold}))
}

// mark writes a marker to every shard.
func (t *txn) mark(ctx context.Context, p *partition, kind record.Kind, value []byte) error {
	header := record.Header{Kind: kind, Partition: p.Name, Generation: p.Generation, Seen: time.Now(), Extends: p.Extends}
	if value == nil {
		value = []byte{}
	}
	for shard := range t.w.Pipeline.Shards {
		if err := t.append(ctx, header.Record(t.output, shard, value)); err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) seal(ctx context.Context, p *partition) error {
	if err := t.touch(ctx, p); err != nil {
		return err
	}
	files := record.EncodeFiles(p.stamps())
	if len(files) > intake.MaxBodyBytes {
		files = record.EncodeFiles([]record.FileStamp{tooManyFiles})
	}
	p.Sealed, p.Replaces = true, false
	return t.mark(ctx, p, record.Seal, files)
}

func (t *txn) rows(ctx context.Context, header record.Header, bodies []intake.Body) error {
	for _, body := range bodies {
		shard := body.Shard
		if shard == intake.AnyShard {
			shard, t.nextShard = t.nextShard, (t.nextShard+1)%t.w.Pipeline.Shards
		}
		header.Rows = body.Rows
		if err := t.append(ctx, header.Record(t.output, shard, body.Value)); err != nil {
			return err
		}
	}
	return nil
}

// commitIfDue commits a transaction that is large or old.
func (t *txn) commitIfDue(ctx context.Context) error {
	if t.bytes < commitBytes && (t.opened.IsZero() || time.Since(t.opened) < commitAge) {
		return nil
	}
	return t.commit(ctx)
}

// commitOpen commits before a wait that the open transaction, if there is one, must not share.
func (t *txn) commitOpen(ctx context.Context) error {
	if t.opened.IsZero() {
		return nil
	}
	return t.commit(ctx)
}

// commit commits what there is, and the worker's pulse if that is due.
func (t *txn) commit(ctx context.Context) error {
	pulse := t.w.pulse()
	// Polling an open file makes the worker busy for a moment, which is not worth a transaction.
	quiet := pulse.Backlog == t.pulse.Backlog && (t.pulse.Idle || !pulse.Idle) && time.Since(t.pulse.At) < progress.PulseInterval
	if t.opened.IsZero() && len(t.partitions) == 0 && quiet {
		return nil
	}
	records := []log.Record{t.writer.Pulse(pulse)}
	for p, files := range t.partitions {
		if p.unannounced {
			// It began after it was touched, and must not be stored without its Begin.
			if err := t.touch(ctx, p); err != nil {
				return err
			}
		}
		records = append(records, t.writer.Partition(&p.Partition))
		for _, id := range p.forgotten {
			records = append(records, t.writer.Forget(p.Name, id))
		}
		p.forgotten, p.storedBacklog = nil, p.Backlog
		for f := range files {
			if p.files[f.ID] == f {
				records = append(records, t.writer.File(p.Name, f))
			}
		}
	}
	if err := t.append(ctx, records...); err != nil {
		return err
	}
	if err := t.w.shard.Commit(ctx, log.Position{}); err != nil {
		return err
	}
	t.w.committed(t.report, pulse)
	if t.w.Once && t.report.Bytes > 0 {
		// One turn may be the whole run, which would outlast the patience with an error that is over.
		t.w.Outage(ctx, t.w.shard.Index(), nil)
	}
	clear(t.partitions)
	t.opened, t.bytes, t.report, t.pulse = time.Time{}, 0, Report{}, pulse
	return nil
}
