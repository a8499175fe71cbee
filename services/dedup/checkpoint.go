package dedup

import (
	"fmt"
	"slices"

	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/spill"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/tally"
)

// checkpointChanges bounds how many small changes a restart reads again.
const checkpointChanges = 100_000

// manifest is a state with everything in runs on disk.
type manifest struct {
	Incarnation string           `json:"incarnation"`
	Serial      int64            `json:"serial"`
	Offset      int64            `json:"offset"`
	Input       int64            `json:"input"`
	Obsolete    []obsolete       `json:"obsolete,omitempty"`
	Partitions  []savedPartition `json:"partitions"`
}

type savedPartition struct {
	Name        []byte               `json:"name"`
	Generations []generation         `json:"generations"`
	Parts       map[string]savedPart `json:"parts"`
}

type savedPart struct {
	First   int64                  `json:"first"`
	Records int64                  `json:"records"`
	Keys    []spill.Run            `json:"keys,omitempty"`
	Tallies map[string][]spill.Run `json:"tallies,omitempty"`
}

func emptyState(space *spill.Space) *state {
	return &state{space: space, partitions: map[string]*partition{}}
}

// loadState returns the space's last checkpoint, or an empty state if it has none of this
// incarnation.
func loadState(space *spill.Space, incarnation string) (*state, error) {
	encoded, err := space.Manifest()
	if err != nil {
		return nil, err
	}
	var m manifest
	if encoded != nil {
		if err := stored.Decode(stateVersion, encoded, &m); err != nil {
			return nil, fmt.Errorf("the dedup state in state_dir: %w", err)
		}
	}
	s := emptyState(space)
	if encoded == nil || m.Incarnation != incarnation {
		return s, space.Clear()
	}
	s.serial, s.offset, s.input, s.obsolete = m.Serial, m.Offset, m.Input, m.Obsolete
	for _, saved := range m.Partitions {
		p := s.partition(string(saved.Name))
		p.generations = saved.Generations
		for token, runs := range saved.Parts {
			loaded := &part{keys: keyset.New(space, runs.Keys), tallies: map[string]*tally.Tally{}, first: runs.First, records: runs.Records}
			for id, runs := range runs.Tallies {
				loaded.tallies[id] = tally.New(space, runs)
			}
			p.parts[token] = loaded
		}
	}
	return s, space.Prune(s.runs())
}

// checkpointDue reports whether there is a reason for one other than memory.
func (s *state) checkpointDue() bool { return s.deadRuns || s.unsaved >= checkpointChanges }

// draft is a checkpoint whose manifest waits for large key sets to reach the disk. Transactions go on
// meanwhile, and the disk holds the checkpoint before.
type draft struct {
	manifest []byte
	runs     []spill.Run // that it names
	sets     []*keyset.Set
}

func (d *draft) ready() bool { return !slices.ContainsFunc(d.sets, (*keyset.Set).Writing) }

// checkpoint moves everything in memory to disk, and may leave a draft. It comes between transactions,
// so the disk never holds anything uncommitted. After an error the state is good for nothing, and the
// disk holds an earlier checkpoint.
func (s *state) checkpoint(incarnation string) error {
	if err := s.finishDraft(); err != nil {
		return err
	}
	err := s.space.Write(func(batch *spill.Batch) ([]byte, error) {
		m := manifest{Incarnation: incarnation, Serial: s.serial, Offset: s.offset, Input: s.input, Obsolete: s.obsolete}
		var large []*keyset.Set
		for name, p := range s.partitions {
			saved := savedPartition{Name: []byte(name), Generations: p.generations, Parts: map[string]savedPart{}}
			for token, part := range p.parts {
				if part.keys.Large() {
					large = append(large, part.keys)
				}
				var err error
				if saved.Parts[token], err = part.flush(batch); err != nil {
					return nil, err
				}
				s.measure(part)
			}
			m.Partitions = append(m.Partitions, saved)
		}
		encoded := stored.Encode(stateVersion, m)
		if large == nil {
			return encoded, nil
		}
		s.draft = &draft{encoded, s.runs(), large}
		return nil, nil
	})
	if err != nil {
		return err
	}
	if s.unsaved, s.deadRuns = 0, false; s.draft != nil {
		return nil
	}
	return s.space.Prune(s.runs())
}

// finishDraft waits for the draft, if there is one, and makes it the checkpoint.
func (s *state) finishDraft() error {
	d := s.draft
	if d == nil {
		return nil
	}
	s.draft = nil
	for _, set := range d.sets {
		if err := set.Wait(); err != nil {
			return err
		}
	}
	for part := range s.parts {
		s.measure(part)
	}
	if err := s.space.Write(func(*spill.Batch) ([]byte, error) { return d.manifest, nil }); err != nil {
		return err
	}
	return s.space.Prune(append(d.runs, s.runs()...))
}

func (p *part) flush(batch *spill.Batch) (savedPart, error) {
	if err := p.keys.Flush(batch); err != nil {
		return savedPart{}, err
	}
	saved := savedPart{First: p.first, Records: p.records, Keys: p.keys.Runs(), Tallies: map[string][]spill.Run{}}
	for id, t := range p.tallies {
		if err := t.Flush(batch); err != nil {
			return savedPart{}, err
		}
		saved.Tallies[id] = t.Runs()
	}
	return saved, nil
}

func (s *state) runs() (runs []spill.Run) {
	for part := range s.parts {
		runs = append(runs, part.runs()...)
	}
	return runs
}
