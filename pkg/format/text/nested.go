package text

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// maxElementBytes bounds the elements of a batch's arrays and maps, apart from their strings. One
// separator can stand for a whole struct, so the text's size is no bound.
const maxElementBytes = 256 << 20

var errTooManyValues = errors.New("the elements of the arrays and maps need more than the limit of 256 MiB; check the table's nested types and delimiters")

// nestedBuilder builds an array, map, struct or union. It splits a run's fields into parts, and
// hands those to its children as runs of their own.
type nestedBuilder struct {
	validity
	plan         *plan
	budget       *int
	elementBytes int
	children     []builder
	offsets      column.Vector[int32] // of an array or map
	rows         int
	bounds       []int32
	keys         keySet
}

func newNestedBuilder(p *plan, rows int, budget *int) *nestedBuilder {
	b := &nestedBuilder{plan: p, budget: budget}
	for _, c := range p.children {
		b.children = append(b.children, c.newBuilder(rows, budget))
		b.elementBytes += c.leastBytes()
	}
	if p.repeats() {
		b.offsets.Reserve(rows + 1)
		b.offsets.Push(0)
	}
	return b
}

func (p *plan) repeats() bool { return p.Kind == hive.Array || p.Kind == hive.Map }

func (b *nestedBuilder) add(f fields) (err error) {
	p, stride := b.plan, 2*len(b.children)
	bounds := b.bounds[:0]
	for i := range f.count {
		first := len(bounds)
		if start, length := f.at(i); p.null.matches(f.data, start, length) {
			b.setNull(b.rows)
			for !p.repeats() && len(bounds) < first+stride {
				bounds = missing(bounds)
			}
		} else if bounds, err = p.split(bounds, f.data, start, start+length); errors.Is(err, errNoValue) {
			b.setNull(b.rows)
			b.unparsed += int64(one(length > 0))
		} else if err != nil {
			return err
		}
		if p.Kind == hive.Map {
			bounds = bounds[:first+b.distinctKeys(f.data, bounds[first:])]
		}
		if p.repeats() {
			elements := (len(bounds) - first) / stride
			b.offsets.Push(b.offsets.Items[b.rows] + int32(elements))
			if *b.budget -= elements * b.elementBytes; *b.budget < 0 {
				return errTooManyValues
			}
		}
		b.rows++
	}
	b.bounds = bounds
	if len(bounds) == 0 {
		return nil
	}
	for i, c := range b.children {
		if err := c.add(fields{data: f.data, bounds: bounds[2*i:], stride: stride, count: len(bounds) / stride}); err != nil {
			return err
		}
	}
	return nil
}

// errNoValue is how a struct's splitter says that the text does not parse. It has appended missing fields.
var errNoValue = errors.New("no value")

// distinctKeys drops the entries of one map whose key is NULL or repeats, and returns the new
// length of bounds. Keys are compared as values, so 1 and 01 are one integer.
func (b *nestedBuilder) distinctKeys(data []byte, bounds []int32) (kept int) {
	keyPlan := b.plan.children[0]
	b.keys.reset()
	for entry := range slices.Chunk(bounds, 4) {
		start := int(entry[0]) + 1
		length := int(entry[1]) - start
		if keyPlan.null.matches(data, start, length) {
			continue
		}
		earlier, ok := b.keys.add(keyPlan.convert, data[start:start+length])
		switch {
		case !ok:
			b.unparsed += int64(one(length > 0))
		case earlier < 0:
			kept += copy(bounds[kept:], entry)
		case b.plan.lastKeyWins:
			copy(bounds[4*earlier:], entry)
		}
	}
	return kept
}

func (b *nestedBuilder) finish() (arrow.ArrayData, int64) {
	children := make([]arrow.ArrayData, len(b.children))
	for i, c := range b.children {
		var unparsed int64
		children[i], unparsed = c.finish()
		b.unparsed += unparsed
	}
	t := b.plan.Arrow()
	if m, ok := t.(*arrow.MapType); ok {
		children = []arrow.ArrayData{new(validity).assemble(m.Elem(), children[0].Len(), children)}
	}
	if b.plan.repeats() {
		return b.assemble(t, b.rows, children, b.offsets.Take()), b.unparsed
	}
	return b.assemble(t, b.rows, children), b.unparsed
}

// keySet holds the keys of one map. Most maps are small, and searched in order.
type keySet struct {
	values []byte
	ends   []int
	large  map[string]int
}

func (s *keySet) reset() { s.values, s.ends, s.large = s.values[:0], s.ends[:0], nil }

// add returns the place of an equal key, or -1 after adding a new one. ok is false if the text does not parse.
func (s *keySet) add(convert converter, text []byte) (earlier int, ok bool) {
	const searched = 32
	var all []byte
	if convert == nil {
		all = appendValidUTF8(s.values, text)
	} else if all, ok = convert(s.values, text); !ok {
		return 0, false
	}
	value, start := all[len(s.values):], 0
	for i, end := range s.ends {
		if string(all[start:end]) == string(value) {
			return i, true
		}
		start = end
	}
	if len(s.ends) < searched {
		s.values, s.ends = all, append(s.ends, len(all))
		return -1, true
	}
	if i, found := s.large[string(value)]; found {
		return i, true
	}
	if s.large == nil {
		s.large = map[string]int{}
	}
	s.large[string(value)] = searched + len(s.large)
	return -1, true
}
