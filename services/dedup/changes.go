package dedup

import (
	"maps"
	"slices"

	"github.com/hivetail/hivetail/pkg/log"
)

const (
	// maxTombstones keeps a transaction short, however many records a generation leaves behind.
	maxTombstones = 20_000

	// A generation's deltas are summed up once there are sumAfter of them, and one for each
	// sumBytesPerRecord of the sum, which is at most maxSumBytes.
	sumAfter          = 256
	sumBytesPerRecord = 4096
	maxSumBytes       = 32 << 20
)

// changeList is a transaction's records for the state topic.
type changeList struct {
	topic    string
	shard    int
	serial   int64 // of the last
	obsolete []obsolete
	records  []log.Record
}

func (t *transaction) changes() (*changeList, error) {
	list := &changeList{topic: t.options.Topics.State, shard: t.index, serial: t.state.serial, obsolete: slices.Clone(t.state.obsolete)}
	if t.options.Throwaway || t.bytes == 0 && len(list.obsolete) == 0 {
		return list, nil
	}
	for _, g := range t.growths {
		if err := g.sumUp(); err != nil {
			return nil, err
		}
		list.addDelta(g)
	}
	for _, name := range slices.Sorted(maps.Keys(t.generations)) {
		list.add(change{Kind: kindGenerations, Partition: []byte(name), Generations: t.generations[name]}, nil)
		if p := t.state.partitions[name]; p != nil {
			for token, part := range p.parts {
				if !hasState(t.generations[name], token) {
					list.retire(token, part)
				}
			}
		}
	}
	list.addTombstones()
	list.add(change{Kind: kindEnd, Input: t.input, Obsolete: list.obsolete}, nil)
	return list, nil
}

// sumUp makes the delta replace the generation's earlier ones, if they have become many. Otherwise
// counts of a few values would fill the topic without end. Deltas with keys are left alone, since
// keys never add up to less.
func (g *growth) sumUp() error {
	var size int64
	for _, t := range g.part.tallies {
		size += t.Size()
	}
	if g.part.keys.Len() > 0 || size > maxSumBytes || g.part.records-g.part.first < max(sumAfter, size/sumBytesPerRecord) {
		return nil
	}
	for id, t := range g.part.tallies {
		sum, err := t.Sum()
		if err != nil {
			return err
		}
		g.runs, g.replaces = append(g.runs, namedRun{id, sum}), true
	}
	return nil
}

func (l *changeList) add(c change, piece []byte) {
	l.serial++
	c.Serial = l.serial
	l.records = append(l.records, c.record(l.topic, l.shard, piece))
}

func (l *changeList) addDelta(g *growth) {
	if len(g.keys)+len(g.runs) == 0 {
		return
	}
	if g.replaces {
		l.retire(g.token, g.part)
	}
	pieces := slices.Collect(slices.Chunk(g.encode(), pieceBytes))
	for i, piece := range pieces {
		l.add(change{
			Kind: kindDelta, Partition: []byte(g.partition), Generation: g.token,
			Index: g.part.records, Piece: i, Pieces: len(pieces), Replaces: g.replaces,
		}, piece)
		g.part.records++
	}
}

// retire makes a generation's records so far obsolete.
func (l *changeList) retire(token string, p *part) {
	if p.first < p.records {
		l.obsolete = append(l.obsolete, obsolete{token, p.first, p.records})
		p.first = p.records
	}
}

func (l *changeList) addTombstones() {
	for n := 0; n < maxTombstones && len(l.obsolete) > 0; n++ {
		next := &l.obsolete[0]
		l.records = append(l.records, log.Record{Topic: l.topic, Shard: l.shard, Key: deltaKey(next.Generation, next.From)})
		if next.From++; next.From >= next.To {
			l.obsolete = l.obsolete[1:]
		}
	}
}
