package dedup

import (
	"context"
	"fmt"

	"github.com/hivetail/hivetail/pkg/log"
)

// restore applies what the state lacks of the state topic. It is all the recovery there is, whether
// after a restart, a rebalance or the loss of the disk. If it is cut short, the next call goes on
// from where it stopped.
func (sh *shard) restore(ctx context.Context) error {
	o := &sh.service.options
	if o.Throwaway {
		return nil
	}
	bounds, err := o.Log.Bounds(ctx, o.Topics.State, sh.index)
	if err != nil {
		return err
	}
	if sh.state.offset > bounds.End {
		// The topic has been made anew, so what the disk holds is no copy of it.
		space := sh.state.space
		sh.discard()
		if err := space.Clear(); err != nil {
			return err
		}
		sh.state = emptyState(space)
	}
	from := max(sh.state.offset, bounds.First)
	if from == bounds.End {
		return nil
	}
	reader, err := o.Log.Read(ctx, o.Topics.State, sh.index, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	r := restorer{shard: sh}
	// The owner may be writing, so the end that was found may lie inside a transaction.
	for reader.Offset() < bounds.End || r.inTransaction {
		records, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := r.apply(record); err != nil {
				sh.discard()
				return fmt.Errorf("topic %s shard %d offset %d: %w", record.Topic, record.Shard, record.Offset, err)
			}
			if err := sh.tidy(false); err != nil {
				return err
			}
		}
	}
	sh.state.offset = reader.Offset()
	return nil
}

type restorer struct {
	shard         *shard
	inTransaction bool

	// The pieces so far of the delta whose first has this serial.
	first   int64
	pieces  int
	encoded []byte
}

func (r *restorer) apply(record log.Record) error {
	if record.Value == nil {
		return nil
	}
	c, err := changeOf(record)
	if err != nil {
		return err
	}
	s := r.shard.state
	if r.inTransaction = c.Kind != kindEnd; c.Serial <= s.serial {
		return nil
	}
	switch c.Kind {
	case kindDelta:
		if !r.gather(c, record.Value) {
			return nil
		}
		d, err := decodeDelta(r.encoded)
		if err != nil {
			return err
		}
		p := s.part(string(c.Partition), c.Generation)
		if p.records, d.replaces = c.Index+1, c.Replaces; c.Replaces {
			p.first = c.Index - int64(c.Piece)
		}
		p.keys.Restore(d.keys)
		if err := s.addRuns(p, d); err != nil {
			return err
		}
	case kindGenerations:
		if err := s.setGenerations(string(c.Partition), c.Generations); err != nil {
			return err
		}
	case kindEnd:
		s.input, s.obsolete = c.Input, c.Obsolete
	default:
		return fmt.Errorf("no change is of kind %q", c.Kind)
	}
	s.serial, s.offset = c.Serial, record.Offset+1
	s.unsaved++
	return nil
}

// gather reports whether a piece completes its delta. Compaction may have left only some pieces of a
// generation that has gone.
func (r *restorer) gather(c *change, piece []byte) bool {
	if first := c.Serial - int64(c.Piece); first != r.first {
		r.first, r.pieces, r.encoded = first, 0, r.encoded[:0]
	}
	r.encoded = append(r.encoded, piece...)
	r.pieces++
	return r.pieces == c.Pieces
}
