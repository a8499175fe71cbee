package embedded

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
)

// inlineBytes is the largest value that the index holds itself.
const inlineBytes = 16 << 10

// location is where a value that is not inline lies. In a throwaway log only length is set.
type location struct {
	segment, place, length, checksum int64
}

// entry is a record as the index holds it: with its value, or else its value's location.
type entry struct {
	log.Record
	at location
}

func (e entry) inline() bool { return e.at.length == 0 }

// weight is what the record counts for in every limit. Even an empty record takes room.
func (e entry) weight() int64 { return int64(e.Size()) + e.at.length + 32 }

func (e entry) encode() []byte {
	b := make([]byte, 0, e.Size()+64)
	for _, n := range []int64{e.Time.UnixMilli(), e.at.segment, e.at.place, e.at.length, e.at.checksum, int64(len(e.Headers))} {
		b = binary.AppendVarint(b, n)
	}
	b = appendBytes(appendBytes(b, e.Key), e.Value)
	for _, h := range e.Headers {
		b = appendBytes(appendBytes(b, []byte(h.Key)), h.Value)
	}
	return b
}

// appendBytes writes a length, -1 for nil, and the bytes.
func appendBytes(b, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(b, -1)
	}
	return append(binary.AppendVarint(b, int64(len(field))), field...)
}

func decodeEntry(offset int64, encoded []byte) (entry, error) {
	d := decoder{rest: slices.Clone(encoded)}
	e := entry{Record: log.Record{Offset: offset, Time: time.UnixMilli(d.number())}}
	e.at = location{segment: d.number(), place: d.number(), length: d.number(), checksum: d.number()}
	headers := d.number()
	e.Key, e.Value = d.bytes(), d.bytes()
	for ; headers > 0 && !d.short; headers-- {
		e.Headers = append(e.Headers, log.Header{Key: string(d.bytes()), Value: d.bytes()})
	}
	if d.short {
		return entry{}, fmt.Errorf("the embedded log's index is damaged at offset %d", offset)
	}
	return e, nil
}

type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.short = true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) bytes() []byte {
	n := d.number()
	d.short = d.short || n > int64(len(d.rest))
	if n < 0 || d.short {
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}
