package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// maxDeltaBlock is the most values in a block of deltas. Writers use 128 to 2048.
const maxDeltaBlock = 1 << 16

func badDeltas() error { return columnar.Damagedf("a page of deltas is malformed") }

// deltas decodes DELTA_BINARY_PACKED integers.
type deltas struct {
	data                []byte
	miniblocks, perMini int
	left                int // values not yet decoded
	last, least         int64
	widths              []byte // of the block's remaining miniblocks
	room, ready         []int64
}

func newDeltas(data []byte, most int) (*deltas, error) {
	var header [3]int
	for i := range header {
		v, n := binary.Uvarint(data)
		if n <= 0 || v>>31 != 0 {
			return nil, badDeltas()
		}
		header[i], data = int(v), data[n:]
	}
	blockSize, miniblocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || blockSize == 0 || blockSize > maxDeltaBlock || miniblocks == 0 || blockSize%(8*miniblocks) != 0 || count > most {
		return nil, badDeltas()
	}
	d := &deltas{data: data[n:], miniblocks: miniblocks, perMini: blockSize / miniblocks, last: first}
	if count > 0 {
		d.ready, d.left = []int64{first}, count-1
	}
	return d, nil
}

func (d *deltas) done() bool { return d.left == 0 && len(d.ready) == 0 }

func (d *deltas) next() (int64, error) {
	if len(d.ready) == 0 {
		if err := d.decodeMiniblock(); err != nil {
			return 0, err
		}
	}
	v := d.ready[0]
	d.ready = d.ready[1:]
	return v, nil
}

func (d *deltas) decodeMiniblock() error {
	if d.left == 0 {
		return endsEarly()
	}
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || n+d.miniblocks > len(d.data) {
			return endsEarly()
		}
		d.least, d.widths, d.data = least, d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	width, count := int(d.widths[0]), min(d.perMini, d.left)
	if width > 64 || count*width > 8*len(d.data) {
		return badDeltas()
	}
	d.room = slices.Grow(d.room[:0], count)[:count]
	unpack(d.room, d.data, 0, width)
	for i, delta := range d.room {
		d.last += d.least + delta
		d.room[i] = d.last
	}
	d.ready, d.left = d.room, d.left-count
	d.widths, d.data = d.widths[1:], d.data[min(d.perMini*width/8, len(d.data)):]
	return nil
}

// splitLengths reads the lengths with which data starts. It returns the greatest, and what follows.
func splitLengths(data []byte, most int) (lengths *deltas, longest int, rest []byte, err error) {
	if lengths, err = newDeltas(data, most); err != nil {
		return nil, 0, nil, err
	}
	scout := *lengths
	for !scout.done() {
		length, err := scout.next()
		if err != nil || int32(length) < 0 {
			return nil, 0, nil, badDeltas()
		}
		longest = max(longest, int(int32(length)))
	}
	return lengths, longest, scout.data, nil
}

// deltaStrings decodes DELTA_LENGTH_BYTE_ARRAY and, if it has prefixes, DELTA_BYTE_ARRAY.
type deltaStrings struct {
	prefixes, lengths *deltas
	data              []byte
	longest           int
	last              []byte
}

func newDeltaStrings(data []byte, most int, prefixed bool) (d *deltaStrings, err error) {
	d = &deltaStrings{}
	prefix := 0
	if prefixed {
		if d.prefixes, prefix, data, err = splitLengths(data, most); err != nil {
			return nil, err
		}
	}
	d.lengths, d.longest, d.data, err = splitLengths(data, most)
	d.longest += prefix
	return d, err
}

// next returns a value that is valid until the following call.
func (d *deltaStrings) next() ([]byte, error) {
	length, err := d.lengths.next()
	if length = int64(int32(length)); err != nil || length > int64(len(d.data)) {
		return nil, endsEarly()
	}
	value := d.data[:length]
	if d.data = d.data[length:]; d.prefixes == nil {
		return value, nil
	}
	shared, err := d.prefixes.next()
	if shared = int64(int32(shared)); err != nil || shared > int64(len(d.last)) {
		return nil, badDeltas()
	}
	d.last = append(d.last[:shared], value...)
	return d.last, nil
}
