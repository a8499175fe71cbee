package sink

import (
	"bytes"
	"context"
	"math"

	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
)

// replayPass reads one range of one shard.
type replayPass struct {
	*replay
	writer   *target.Writer
	presence *target.Presence
	live     ledger.Book
	checked  map[string]bool // partitions whose missing rows are truly missing
	round    *round
}

// maxWipeChecks bounds the partitions that are sampled, since each sample may scan the table.
const maxWipeChecks = 8

func (p *replayPass) run(ctx context.Context, shard int, first, last int64) (err error) {
	if p.presence, err = p.writer.Presence(ctx, shard, first); err != nil {
		return err
	}
	reader, err := p.Log.Read(ctx, p.Topics.Rows, shard, first)
	if err != nil {
		return err
	}
	defer reader.Close()
	p.round = newRound()
	defer func() { p.round.abort() }()
	for reader.Offset() <= last {
		records, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		for _, r := range records {
			if r.Offset > last {
				break
			}
			if err := p.take(ctx, r); err != nil {
				return err
			}
		}
	}
	return p.flush()
}

func (p *replayPass) take(ctx context.Context, r log.Record) error {
	// An insert that is left waiting for rows would time out.
	if p.round.full(p.batchRows(), math.MaxInt64) {
		if err := p.flush(); err != nil {
			return err
		}
	}
	h, err := record.HeaderOf(r)
	if err != nil || h.Kind != record.Data || !p.chooses(h.Partition) {
		return err
	}
	// An insert holds the few records that lack rows, and each would keep its whole fetch in memory.
	r.Value = bytes.Clone(r.Value)
	rows, err := target.RowsOf(r, target.Generation{Partition: h.Partition, Token: h.Generation})
	if err != nil {
		return err
	}
	kept := rows.Wanted()
	if p.live[h.Generation] == nil {
		p.counts.Skipped += int64(kept)
		return nil
	}
	if err := p.presence.Subtract(ctx, rows); err != nil {
		return err
	}
	p.counts.Present += int64(kept - rows.Wanted())
	if rows.Wanted() > 0 && !p.checked[h.Partition] && len(p.checked) < maxWipeChecks {
		if err := p.flush(); err != nil {
			return err
		}
		if err := p.writer.CheckNotWiped(ctx, rows); err != nil {
			return err
		}
		p.checked[h.Partition] = true
	}
	if p.DryRun {
		p.counts.Sent += int64(rows.Wanted())
		return nil
	}
	for rows.Wanted() > 0 && err == nil {
		if p.round.hasRoom(p.writer, p.batchRows(), nil, h.Partition, rows) {
			err = p.round.write(ctx, p.writer, nil, h.Partition, rows.Cut(p.batchRows()))
		} else {
			err = p.flush()
		}
	}
	return err
}

func (p *replayPass) flush() error {
	if err := p.round.end(); err != nil {
		return err
	}
	for _, in := range p.round.inserts {
		if _, err := in.Wait(); err != nil {
			return err
		}
	}
	p.counts.Sent += int64(p.round.sent)
	p.round = newRound()
	return nil
}
