package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/ledger"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/topics"
)

// silence is how long ingest may go without a pulse, or another stage with work may go without a
// commit, before it counts as down.
const silence = 3 * progress.PulseInterval

func (t *Tracker) summarize(state control.State, now time.Time) *Pipeline {
	p := &Pipeline{Name: t.pipeline.Name, Target: t.pipeline.Sink.Table, At: now, Paused: state.Paused, Partitions: t.partitions()}
	if state.Manifest != nil {
		p.Started, p.Source = true, state.Manifest.Source()
	}
	if t.pipeline.ID != nil {
		p.IDColumn = t.pipeline.ID.Column
	}
	p.PartitionCount = len(p.Partitions)
	for _, partition := range p.Partitions {
		p.Rows.add(partition.Rows)
		p.Passed += partition.Passed
		if partition.Hold != nil {
			p.Held++
		}
	}
	for _, name := range append([]topics.Stage{topics.Ingest}, t.consumers()...) {
		stage := Stage{Stage: name}
		for index := range t.shards {
			s := t.shard(name, index, state, now)
			stage.Shards = append(stage.Shards, s)
			stage.Lag = Lag{stage.BacklogBytes + s.BacklogBytes, stage.Records + s.Records, max(stage.Seconds, s.Seconds)}
		}
		slices.SortStableFunc(stage.Shards, func(a, b Shard) int {
			return cmp.Or(cmp.Compare(min(len(b.Error), 1), min(len(a.Error), 1)), cmp.Compare(b.Seconds, a.Seconds))
		})
		if worst := stage.Shards[0]; worst.Error != "" {
			p.Blocked, p.Error = name, worst.Error
		} else if p.Error == "" && slices.ContainsFunc(stage.Shards, func(s Shard) bool { return s.Stalled }) {
			p.Blocked = name
		}
		p.Stages, p.LagSeconds = append(p.Stages, stage), max(p.LagSeconds, stage.Seconds)
	}
	p.Verdict = p.firstVerdict()
	return p
}

func (t *Tracker) shard(stage topics.Stage, index int, state control.State, now time.Time) Shard {
	s := Shard{Shard: index}
	health := state.Health[control.Worker{Stage: stage, Shard: index}]
	if s.Owner = health.Owner; health.Error != "" {
		s.Error, s.ErrorSince = health.Error, health.Since
	}
	age := func(since time.Time) float64 { return max(now.Sub(since).Seconds(), 0) }
	if stage == topics.Ingest {
		pulse := t.shards[index].progress.Pulse
		if s.BacklogBytes = pulse.Backlog; pulse.Backlog > 0 {
			s.Seconds = age(pulse.Since)
		}
		// With nobody watching, anything written since the last pulse may be waiting.
		if pulse.At.IsZero() && state.Manifest != nil {
			pulse.At = health.Since // it ended before its first
		}
		if !pulse.At.IsZero() && now.Sub(pulse.At) > silence {
			s.Seconds, s.Stalled = max(s.Seconds, age(pulse.At)), !state.Paused
		}
		return s
	}
	waiting := t.shards[index].backlogs[stage]
	s.First, s.Committed, s.End, s.Records = waiting.First, waiting.Committed, waiting.End, waiting.Records
	switch limit := t.limits[stage].Age; {
	case waiting.Lost:
		s.Error = cmp.Or(s.Error, fmt.Sprintf("the records from offset %d to %d fell out of retention unread", s.Committed, s.First-1))
		s.RetentionSeconds = new(float64)
	case waiting.Records > 0:
		s.Stalled = !state.Paused && min(age(waiting.Written), age(t.shards[index].moved[stage])) > silence.Seconds()
		if s.Seconds = age(waiting.Seen); limit > 0 {
			s.RetentionSeconds = new(max(limit.Seconds()-age(waiting.Written), 0))
		}
	}
	if since, due := t.shards[index].jobs.dueSince(); due && stage == topics.Sink {
		s.Seconds = max(s.Seconds, age(since))
		s.Stalled = s.Stalled || !state.Paused && age(since) > silence.Seconds() && age(t.shards[index].moved[stage]) > silence.Seconds()
	}
	return s
}

func (t *Tracker) partitions() []Partition {
	byName := map[string]*Partition{}
	stored := map[string]*progress.Partition{}
	for _, s := range t.shards {
		maps.Copy(stored, s.progress.Partitions)
	}
	for name, p := range stored {
		byName[name] = &Partition{
			Name: name, Generations: []string{p.Generation}, Rows: Rows{Read: p.Read + p.Adopted, Loaded: p.Adopted, Rejected: p.Rejected}, Adopted: p.Adopted,
			BacklogBytes: p.Backlog, Hold: p.Hold, Notes: p.Notes, Offsets: []Offsets{},
		}
		if t.pipeline.HasDedupStage() {
			byName[name].Passed = p.Adopted
		}
	}
	seals, superseded := map[string]int{}, map[string]bool{}
	swapping := map[string]bool{}
	for index, s := range t.shards {
		for _, j := range s.jobs {
			swapping[j.Partition] = true
		}
		for name, entries := range byPartition(s.ledgers[topics.Dedup]) {
			for _, e := range current(entries, stored[name]) {
				byName[name].Rows.Duplicate += e.Duplicates
				byName[name].Passed += e.Rows
			}
		}
		for name, entries := range byPartition(s.ledgers[topics.Sink]) {
			chain := current(entries, stored[name])
			superseded[name] = superseded[name] || len(chain) < len(entries)
			if len(chain) == 0 {
				continue
			}
			p, last := byName[name], chain[len(chain)-1]
			for _, e := range chain {
				if p.Rows.Loaded += e.Rows; !slices.Contains(p.Generations, e.Generation) {
					p.Generations = slices.Insert(p.Generations, len(p.Generations)-1, e.Generation)
				}
			}
			p.Offsets = append(p.Offsets, Offsets{index, chain[0].FirstOffset, last.LastOffset})
			if last.Sealed && last.Generation == stored[name].Generation {
				seals[name]++
			}
		}
	}

	partitions := make([]Partition, 0, len(byName))
	for name, p := range byName {
		switch sealed := seals[name] == len(t.shards); {
		case p.Hold != nil:
			p.State = Held
		case stored[name].Dropped:
			p.State = Dropped
		case swapping[name] || !sealed && (stored[name].Replaces || superseded[name]):
			p.State = Replacing
		case !sealed || p.BacklogBytes > 0 || p.Rows.Read > p.Rows.Loaded+p.Rows.Duplicate+p.Rows.Rejected:
			p.State = Loading
		default:
			p.State = Loaded
		}
		partitions = append(partitions, *p)
	}
	order := []State{Held, Replacing, Loading, Loaded, Dropped}
	slices.SortFunc(partitions, func(a, b Partition) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State),
			cmp.Compare(min(b.Rows.Rejected, 1), min(a.Rows.Rejected, 1)), cmp.Compare(b.Name, a.Name))
	})
	return partitions
}

// byPartition lists each partition's entries, oldest first.
func byPartition(book ledger.Book) map[string][]*ledger.Entry {
	entries := map[string][]*ledger.Entry{}
	for _, e := range slices.SortedFunc(maps.Values(book), func(a, b *ledger.Entry) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }) {
		entries[e.Partition] = append(entries[e.Partition], e)
	}
	return entries
}

// current keeps the entries of ingest's latest generation, and of those that it extends.
func current(entries []*ledger.Entry, p *progress.Partition) []*ledger.Entry {
	first := len(entries) - 1
	if p == nil || !p.Extends && entries[first].Generation != p.Generation {
		return nil
	}
	for first > 0 && entries[first].Extends {
		first--
	}
	return entries[first:]
}
