package target

import (
	"context"
	"fmt"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/stored"
)

// The versions of a seal's entry. A generation is retired on shard 0, in place of its list of files.
const (
	sealed uint64 = iota + 1
	retired
)

// Seal says that one shard has sent a generation's rows up to its Seal record.
type Seal struct {
	Generation  `json:"-"`
	FirstOffset int64  `json:"first_offset"`
	Offset      int64  `json:"offset"`
	Rows        int64  `json:"rows"`
	Shards      int    `json:"shards"`
	Replaces    bool   `json:"replaces,omitempty"` // so it counts only once it is Replaced
	Staged      bool   `json:"staged,omitempty"`
	Files       []byte `json:"files,omitempty"` // the record's value; only shard 0 stores it
}

// Step is how far one shard has come with a generation that replaces others, or is discarded.
type Step uint64

// A shard takes these in order, or else goes straight to Abandoned.
const (
	// Arrived: it has committed the seal, and may still add later rows to the staging table.
	Arrived Step = iota + 1
	// Parked: it adds nothing more to the staging table.
	Parked
	// Replaced: it has put the generation in its predecessors' place, for all shards.
	Replaced
	// Abandoned: it has committed the Begin that supersedes the unsealed generation.
	Abandoned
)

// Seal records seals, and the highest ID among their rows.
func (w *Writer) Seal(ctx context.Context, seals []Seal) error {
	var entries []entry
	var direct []origin
	first := int64(maxOffset)
	for _, s := range seals {
		if w.lane.shard != 0 {
			s.Files = nil
		}
		entries = append(entries, entry{kindSeal, w.tag(w.own(s.Generation)), w.lane.shard, sealed, string(stored.Encode(valueVersion, s))})
		if s.Rows > 0 && !s.Staged {
			direct, first = append(direct, w.own(s.Generation)), min(first, s.FirstOffset)
		}
	}
	if len(direct) > 0 {
		if err := w.keepHighestID(ctx, w.table, w.rowsOf(direct)+" AND "+inOffsets(w.lane.shard, first, maxOffset)); err != nil {
			return err
		}
	}
	return w.write(ctx, entries)
}

// rowsOf selects the rows of generations.
func (w *Writer) rowsOf(origins []origin) string {
	partitions := make([]string, len(origins))
	for i, o := range origins {
		partitions[i] = o.Partition
	}
	return fmt.Sprintf("%s IN %s AND %s", sourceColumn, w.tags(origins), w.within(partitions))
}

// keepHighestID keeps the IDs of some rows from being given out again once those are gone.
func (w *Writer) keepHighestID(ctx context.Context, table clickhouse.Table, rows string) error {
	if w.pipeline.ID == nil {
		return nil
	}
	return w.exec(ctx, fmt.Sprintf("INSERT INTO %s (target, kind, key, version) SELECT %s, '%s', %s, %s FROM %s WHERE %s",
		w.control.SQL(), clickhouse.String(w.identity), kindID, clickhouse.String(w.idKey()), w.maxID(), table.SQL(), rows), inserting())
}

// Advance records this shard's steps.
func (w *Writer) Advance(ctx context.Context, steps map[Generation]Step) error {
	var entries []entry
	for g, step := range steps {
		entries = append(entries, entry{Kind: kindStep, Key: w.tag(w.own(g)), Shard: w.lane.shard, Version: uint64(step)})
	}
	return w.write(ctx, entries)
}

// Standing is what one shard has recorded about a generation.
type Standing struct {
	Seal *Seal // or nil
	Step Step  // or 0
}

// standings is what the control table says about a generation.
type standings struct {
	shards   map[int]Standing
	retired  bool
	sealedAt int64 // on shard 0, in microseconds
}

// Standings gives, for each generation, the standing of each shard that has one.
func (w *Writer) Standings(ctx context.Context, generations []Generation) (map[Generation]map[int]Standing, error) {
	origins := w.owned(generations)
	all, err := w.standings(ctx, "key IN "+w.tags(origins))
	result := map[Generation]map[int]Standing{}
	for o, s := range all {
		if s.retired {
			// Its successor has replaced it, which can only follow its own turn. Its seal is gone.
			s.shards = map[int]Standing{0: {Step: Replaced}}
		}
		result[o.Generation] = s.shards
	}
	return result, err
}

// Retired lists the deployment's generations that have been replaced or discarded.
func (w *Writer) Retired(ctx context.Context) (map[Generation]bool, error) {
	rows, err := readControl[entry](ctx, &w.site, fmt.Sprintf("SELECT key FROM %s AND version = %d AND %s AND %s",
		w.entries(kindSeal), retired, w.ofSource("key"), ofDeployment("key", w.deployment)))
	if err != nil {
		return nil, err
	}
	gone := map[Generation]bool{}
	for _, row := range rows {
		o, err := parseTag(row.Key)
		if err != nil {
			return nil, err
		}
		gone[o.Generation] = true
	}
	return gone, nil
}

func (s *site) standings(ctx context.Context, keys string) (map[origin]*standings, error) {
	type row struct {
		Kind   kind
		Key    string
		Shard  int
		Newest uint64
		Text   string
		Micros int64
	}
	rows, err := readControl[row](ctx, s, fmt.Sprintf(
		"SELECT kind, key, shard, max(version) AS newest, argMax(value, (version, at)) AS text, toUnixTimestamp64Micro(max(at)) AS micros"+
			" FROM %s WHERE target = %s AND kind IN ('%s', '%s') AND %s GROUP BY kind, key, shard",
		s.control.SQL(), clickhouse.String(s.identity), kindSeal, kindStep, keys))
	if err != nil {
		return nil, err
	}
	all := map[origin]*standings{}
	for _, r := range rows {
		o, err := parseTag(r.Key)
		if err != nil {
			return nil, err
		}
		if all[o] == nil {
			all[o] = &standings{shards: map[int]Standing{}}
		}
		standing := all[o].shards[r.Shard]
		switch {
		case r.Kind == kindStep:
			standing.Step = Step(r.Newest)
		case r.Newest == retired:
			all[o].retired = true
		default:
			standing.Seal = &Seal{Generation: o.Generation}
			if err := stored.Decode(valueVersion, []byte(r.Text), standing.Seal); err != nil {
				return nil, fmt.Errorf("a seal in %s: %w", s.control, err)
			}
			if r.Shard == 0 {
				all[o].sealedAt = r.Micros
			}
		}
		all[o].shards[r.Shard] = standing
	}
	return all, nil
}

// allSealed reports whether every shard has recorded its seal. It is false for nil.
func (s *standings) allSealed() bool {
	if s == nil || s.shards[0].Seal == nil {
		return false
	}
	for shard := range s.shards[0].Seal.Shards {
		if s.shards[shard].Seal == nil {
			return false
		}
	}
	return true
}

// inForce reports whether the generation is whole, and has replaced what it had to.
func (s *standings) inForce() bool {
	if !s.allSealed() {
		return false
	}
	replaces := false
	for _, standing := range s.shards {
		if standing.Step == Replaced {
			return true
		}
		replaces = replaces || standing.Seal != nil && standing.Seal.Replaces
	}
	return !replaces
}
