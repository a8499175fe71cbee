package dedup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
	"github.com/hivetail/hivetail/pkg/tally"
)

// stateVersion covers the state topic, the manifest in Pebble, the pages of keys and counts,
// and what replicas send each other.
const stateVersion = 1

// changeHeader is the record header that holds a change.
const changeHeader = "hivetail-state"

// change describes a record of the state topic. A transaction writes its deltas, then the
// generations of each partition in which they changed, then tombstones, and last an end.
//
// A reader needs no tombstone, which matters since Kafka forgets them: a partition's list of
// generations is never deleted, and whatever it does not name is gone.
type change struct {
	// Serial numbers a shard's changes from 1, so that one is never applied twice.
	Serial int64      `json:"serial"`
	Kind   changeKind `json:"kind"`
	// Partition is bytes because a directory's name need not be UTF-8.
	Partition []byte `json:"partition,omitempty"`

	// Of a delta, which is cut into as many records as it needs:
	Generation string `json:"generation,omitempty"`
	Index      int64  `json:"index,omitempty"` // among the generation's records
	Piece      int    `json:"piece,omitempty"`
	Pieces     int    `json:"pieces,omitempty"`
	// Replaces says that the generation's earlier deltas are summed up in this one.
	Replaces bool `json:"replaces,omitempty"`

	Generations []generation `json:"generations,omitempty"`

	// Of an end:
	Input    int64      `json:"input,omitempty"` // just after the last record of raw that has been taken in
	Obsolete []obsolete `json:"obsolete,omitempty"`
}

// obsolete is delta records that still await their tombstones.
type obsolete struct {
	Generation string `json:"generation"`
	From       int64  `json:"from"`
	To         int64  `json:"to"`
}

type changeKind string

const (
	kindDelta       changeKind = "delta"
	kindGenerations changeKind = "generations"
	kindEnd         changeKind = "end"
)

// pieceBytes leaves room for a record's key and header.
const pieceBytes = log.MaxRecordBytes - 30_000

func (c *change) key() []byte {
	switch c.Kind {
	case kindDelta:
		return deltaKey(c.Generation, c.Index)
	case kindGenerations:
		return append([]byte("generations/"), c.Partition...)
	default:
		return []byte("end")
	}
}

func deltaKey(generation string, index int64) []byte {
	return fmt.Appendf(nil, "delta/%s/%d", generation, index)
}

func (c *change) record(topic string, shard int, piece []byte) log.Record {
	if piece == nil {
		piece = []byte{stateVersion} // no value would be a tombstone
	}
	return log.Record{
		Topic: topic, Shard: shard, Key: c.key(), Value: piece,
		Headers: []log.Header{{Key: changeHeader, Value: stored.Encode(stateVersion, c)}},
	}
}

func changeOf(r log.Record) (*change, error) {
	i := slices.IndexFunc(r.Headers, func(h log.Header) bool { return h.Key == changeHeader })
	if i < 0 {
		return nil, errors.New("hivetail did not write this record")
	}
	c := new(change)
	return c, stored.Decode(stateVersion, r.Headers[i].Value, c)
}

// delta is what one transaction adds to one generation.
type delta struct {
	keys     []fingerprint.Sum
	runs     []namedRun
	replaces bool // see change.Replaces
}

type namedRun struct {
	id  string
	run *tally.Run
}

// encode writes the number of keys in eight bytes, the keys, and then each run after its ID, which
// follows its length as a uvarint.
func (d *delta) encode() []byte {
	size := 8 + len(d.keys)*fingerprint.Size
	for _, r := range d.runs {
		size += len(r.id) + int(r.run.Bytes()+r.run.Bytes()/1000) + 32
	}
	encoded := binary.LittleEndian.AppendUint64(make([]byte, 0, size), uint64(len(d.keys)))
	encoded = append(encoded, fingerprint.Bytes(d.keys)...)
	for _, r := range d.runs {
		encoded = r.run.Append(append(binary.AppendUvarint(encoded, uint64(len(r.id))), r.id...))
	}
	return encoded
}

var errDelta = errors.New("a delta is damaged")

// decodeDelta returns keys that lie in encoded.
func decodeDelta(encoded []byte) (*delta, error) {
	if len(encoded) < 8 || binary.LittleEndian.Uint64(encoded) > uint64(len(encoded)-8)/fingerprint.Size {
		return nil, errDelta
	}
	end := 8 + int(binary.LittleEndian.Uint64(encoded))*fingerprint.Size
	d := &delta{keys: fingerprint.View(encoded[8:end])}
	for rest := encoded[end:]; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return nil, errDelta
		}
		id := string(rest[n : n+int(size)])
		run, after, err := tally.ParseRun(rest[n+int(size):])
		if err != nil {
			return nil, err
		}
		d.runs, rest = append(d.runs, namedRun{id, run}), after
	}
	return d, nil
}
