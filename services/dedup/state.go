package dedup

import (
	"slices"

	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/tally"
)

// state is one shard of the state topic, applied up to a serial.
type state struct {
	space  *spill.Space
	serial int64
	// offset is where to go on reading the topic. No later change lies before it; earlier ones may
	// lie after it.
	offset     int64
	input      int64      // of the last end
	obsolete   []obsolete // likewise
	partitions map[string]*partition

	bytes    int64  // the sum of the parts' own
	unsaved  int64  // changes applied since the last checkpoint
	deadRuns bool   // the last checkpoint holds runs of a generation that has gone
	draft    *draft // nil unless a checkpoint is under way
}

type partition struct {
	values      []string // of the partition keys, once a question has needed them
	generations []generation
	// parts may lack a generation with no rows. During a restore it may hold ones that are not yet
	// listed, since compaction keeps only the last list.
	parts map[string]*part
}

// part is the state of one generation.
type part struct {
	keys    *keyset.Set
	tallies map[string]*tally.Tally // by tallied.id
	// The generation's records in the state topic have the indexes from first up to records.
	first, records int64
	bytes          int64
}

func (s *state) generations(name string) []generation {
	if p := s.partitions[name]; p != nil {
		return p.generations
	}
	return nil
}

func (s *state) partition(name string) *partition {
	p := s.partitions[name]
	if p == nil {
		p = &partition{parts: map[string]*part{}}
		s.partitions[name] = p
	}
	return p
}

func (s *state) part(partitionName, token string) *part {
	parts := s.partition(partitionName).parts
	if parts[token] == nil {
		parts[token] = &part{keys: keyset.New(s.space, nil), tallies: map[string]*tally.Tally{}}
	}
	return parts[token]
}

// measure brings bytes up to date after a part has changed.
func (s *state) measure(p *part) {
	s.bytes -= p.bytes
	p.bytes = p.keys.Bytes()
	for _, t := range p.tallies {
		p.bytes += t.Bytes()
	}
	s.bytes += p.bytes
}

// addRuns applies the rest of a delta whose keys have been added.
func (s *state) addRuns(p *part, d *delta) error {
	defer s.measure(p)
	if d.replaces {
		s.deadRuns = s.deadRuns || len(p.runs()) > 0
		clear(p.tallies)
	}
	for _, r := range d.runs {
		if p.tallies[r.id] == nil {
			p.tallies[r.id] = tally.New(s.space, nil)
		}
		if err := p.tallies[r.id].Add(r.run); err != nil {
			return err
		}
	}
	return nil
}

// setGenerations drops the parts that are not among them, and readies a sealed one for questions.
func (s *state) setGenerations(name string, generations []generation) error {
	p := s.partition(name)
	p.generations = generations
	for token, gone := range p.parts {
		if !hasState(generations, token) {
			s.deadRuns = s.deadRuns || len(gone.runs()) > 0
			s.bytes -= gone.bytes
			gone.keys.Close()
			delete(p.parts, token)
		}
	}
	if len(generations) != 1 || p.parts[generations[0].Token] == nil || !generations[0].Sealed {
		return nil
	}
	sealed := p.parts[generations[0].Token]
	defer s.measure(sealed)
	for _, t := range sealed.tallies {
		if err := t.Settle(); err != nil {
			return err
		}
	}
	return nil
}

func (p *part) runs() []spill.Run {
	runs := p.keys.Runs()
	for _, t := range p.tallies {
		runs = slices.Concat(runs, t.Runs())
	}
	return runs
}

func (s *state) parts(yield func(*part) bool) {
	for _, p := range s.partitions {
		for _, part := range p.parts {
			if !yield(part) {
				return
			}
		}
	}
}

// close drops a draft, which only spares a restore some reading.
func (s *state) close() {
	for part := range s.parts {
		part.keys.Close()
	}
}
