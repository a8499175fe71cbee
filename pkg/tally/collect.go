package tally

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/fault"
)

// A collected value's key is its group's key, its place in the source, and the value's own key. So a
// stream gives each group's values together, in source order. A NULL leaves only the group's key and
// tagNull, since a group of nothing but NULLs is still a group.

// Form is what is wanted of a group's values.
type Form string

// Hive's collect_set, collect_list and collect_list(x)[0].
const (
	Set   Form = "set"
	List  Form = "list"
	First Form = "first"
)

// Valid reports whether f is one of the forms.
func (f Form) Valid() bool { return f == Set || f == List || f == First }

// Field is the name under which answers give a group's values.
func (f Form) Field() string {
	if f == First {
		return "value"
	}
	return "values"
}

// Place says where a batch's rows lie in the source.
type Place struct {
	Partition string
	File      int64 // the file's rank in its partition
	Row       int64 // of the batch's first row, in its file
	// Offsets, if set, gives each row's distance from Row.
	Offsets []int32
}

// judgedRows in a batch are enough to show that dropping its repeats early does not pay.
const judgedRows = 1000

func (c *Counter) collect(group []arrow.Array, value arrow.Array, at Place, form Form) error {
	encodeGroup, err := encoding{}.columns(c.spec.Key, group)
	if err != nil {
		return err
	}
	encodeValue, err := encoding{keepZeroSign: true}.column(*c.spec.Value, value)
	if err != nil {
		return err
	}
	file := appendOrdinal(appendText(nil, []byte(at.Partition)), at.File)
	c.batch.reset()
	before := len(c.keys.entries)
	for row := range value.Len() {
		null := value.IsNull(row)
		if form != List && !null && !c.scattered {
			start := len(c.batch.arena)
			if c.batch.arena = encodeGroup(c.batch.arena, row); form == Set {
				c.batch.arena = encodeValue(c.batch.arena, row)
			}
			if !c.batch.add(start, 1, math.MaxInt) {
				continue
			}
		}
		start := len(c.keys.arena)
		key := encodeGroup(c.keys.arena, row)
		if null {
			c.keys.arena = append(key, tagNull)
			c.keys.add(start, 1, fewKeys)
			continue
		}
		offset := int64(row)
		if at.Offsets != nil {
			offset = int64(at.Offsets[row])
		}
		c.keys.arena = encodeValue(appendOrdinal(append(key, file...), at.Row+offset), row)
		c.keys.push(start, 1)
	}
	c.scattered = c.scattered || value.Len() >= judgedRows && len(c.keys.entries)-before > value.Len()*7/8
	return nil
}

// appendOrdinal appends a number's length in bytes and then those bytes, which sort as it does.
func appendOrdinal(dst []byte, n int64) []byte {
	size := (bits.Len64(uint64(n)) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(size)), uint64(n)<<(64-8*size))
	return dst[:len(dst)-8+size]
}

// skipPlace returns the value's key that follows a place.
func skipPlace(key []byte) ([]byte, bool) {
	_, key, ok := cutText(key)
	for range 2 {
		if !ok || len(key) == 0 || int(key[0]) >= len(key) {
			return nil, false
		}
		key = key[1+int(key[0]):]
	}
	return key, true
}

// Groups reads a stream of collected values, group by group.
type Groups struct {
	stream   *Stream
	shapes   shapes
	form     Form
	maxBytes int64
	more     bool // the stream stands on an entry not yet taken
	key      []byte
	values   keyList
	err      error

	skip, take int // the window of each group's values
	passed     int // values of a list that lay before it
}

// NewGroups refuses a group whose values take more than maxBytes.
func NewGroups(stream *Stream, spec Spec, form Form, maxBytes int64) *Groups {
	return &Groups{stream: stream, shapes: shapesOf(spec.Key), form: form, maxBytes: min(maxBytes, 1<<30), more: stream.Next(), take: math.MaxInt / 2}
}

// Window limits the next group, which must be the stream's last, to take values after the first skip.
func (g *Groups) Window(skip, take int) { g.skip, g.take = skip, take }

// Continues reports whether the group has values after its window.
func (g *Groups) Continues() bool { return g.passed+len(g.values.entries)-g.skip > g.take }

// Next moves to the following group. After false, see Err.
func (g *Groups) Next() bool {
	if !g.more || g.err != nil {
		return false
	}
	first := g.stream.Key()
	rest, ok := g.shapes.skip(first)
	if !ok {
		g.err = errKey
		return false
	}
	g.key = append(g.key[:0], first[:len(first)-len(rest)]...)
	g.values.reset()
	for ; g.more && !g.Continues() && bytes.HasPrefix(g.stream.Key(), g.key); g.more = g.stream.Next() {
		if g.err = g.add(g.stream.Key()[len(g.key):]); g.err != nil {
			return false
		}
	}
	return g.stream.Err() == nil
}

func (g *Groups) add(placed []byte) error {
	if len(placed) == 1 || g.form == First && len(g.values.entries) > 0 {
		return nil
	}
	value, ok := skipPlace(placed)
	if !ok {
		return errKey
	}
	start := len(g.values.arena)
	switch {
	case g.form == Set:
		g.values.arena = append(g.values.arena, value...)
		g.values.add(start, 1, math.MaxInt)
	case g.form == List && g.passed < g.skip:
		g.passed++
	default:
		g.values.arena = append(g.values.arena, value...)
		g.values.push(start, 1)
	}
	if g.values.bytes() > g.maxBytes {
		return fault.Usagef("one group has more than %d values, which is too many for one row: raise --memory, or group by more columns", len(g.values.entries)-1)
	}
	return nil
}

// Key is the group's key, valid until the next call of Next.
func (g *Groups) Key() []byte { return g.key }

// AppendValues appends the group's values as one key: of an array of the collected type or, for
// First, of that type, which is NULL if there is none.
func (g *Groups) AppendValues(dst []byte) []byte {
	if g.form == First {
		if len(g.values.entries) == 0 {
			return append(dst, tagNull)
		}
		return append(dst, g.values.key(0)...)
	}
	dst = append(dst, tagValue)
	first := g.skip - g.passed
	for i := first; i < min(first+g.take, len(g.values.entries)); i++ {
		dst = append(append(dst, 1), g.values.key(i)...)
	}
	return append(dst, 0)
}

// Err says why the groups ended early.
func (g *Groups) Err() error {
	if g.err != nil {
		return g.err
	}
	return g.stream.Err()
}
