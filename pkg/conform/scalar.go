package conform

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
)

// scalar converts the values of a flat type, and then deals with NULLs.
type scalar struct {
	to  chtype.Type
	out arrow.DataType
	// values converts data that is not a dictionary. It is nil if the values pass as they are.
	values func(in arrow.ArrayData, n *notes) arrow.ArrayData
	zero   []byte // what a NULL defaults to; nil means zero bytes

	defaultNulls            bool
	nullReason, blankReason string
}

func (s *scalar) output() arrow.DataType { return s.out }

func (s *scalar) convert(in arrow.ArrayData, n *notes) arrow.ArrayData {
	var out arrow.ArrayData
	switch {
	case s.values == nil:
		out = retained(in)
	case in.DataType().ID() == arrow.DICTIONARY:
		out = s.byEntry(in, n)
	default:
		out = s.values(in, n)
	}
	valid := validityOf(out)
	if valid == nil || s.to.Nullable {
		return out
	}
	for i := range out.Len() {
		switch {
		case !valid.null(i):
		case s.defaultNulls:
			n.mark(i, defaulted)
		case n.change(i)&nulled != 0:
			n.reject(i, s.blankReason)
		default:
			n.reject(i, s.nullReason)
		}
	}
	if !s.defaultNulls {
		return replaceValidity(out, nil)
	}
	defer out.Release()
	return s.zeroed(out, valid)
}

// byEntry converts each entry of a dictionary once.
func (s *scalar) byEntry(in arrow.ArrayData, n *notes) arrow.ArrayData {
	dictionary := withoutOffset(in.Dictionary())
	defer dictionary.Release()
	ofEntries := notes{length: dictionary.Len()}
	entries := s.values(dictionary, &ofEntries)
	defer entries.Release()

	indexes, valid := column.Values[int32](in), validityOf(in)
	if ofEntries.any() {
		for i, entry := range indexes {
			if !valid.null(i) {
				n.inherit(i, &ofEntries, int(entry))
			}
		}
	}
	out := take(entries, indexes)
	if valid == nil {
		return out
	}
	return replaceValidity(out, valid.and(validityOf(out), in.Len()))
}

// zeroed copies data with the type's zero in place of each NULL.
func (s *scalar) zeroed(data arrow.ArrayData, valid validity) arrow.ArrayData {
	rows := data.Len()
	switch s.out.ID() {
	case arrow.STRING, arrow.BINARY:
		text := textOf(data)
		return buildText(s.out, rows, valid, text.Row)
	case arrow.BOOL:
		return column.Assemble(s.out, rows, 0, nil, nil, memory.NewBufferBytes(valid.and(data.Buffers()[1].Bytes(), rows)))
	}
	width := column.Width(s.out)
	buffer := column.NewBuffer(rows * width)
	values := buffer.Bytes()
	copy(values, data.Buffers()[1].Bytes())
	for i := range rows {
		if valid.null(i) {
			setZero(values[i*width:][:width], s.zero)
		}
	}
	return column.Assemble(s.out, rows, 0, nil, nil, buffer)
}

// respelled sends checked fixed-width values as text.
type respelled struct {
	slots *scalar
	spell func(to, slot []byte) []byte
}

func (*respelled) output() arrow.DataType { return arrow.BinaryTypes.String }

func (r *respelled) convert(in arrow.ArrayData, n *notes) arrow.ArrayData {
	slots := r.slots.convert(in, n)
	defer slots.Release()
	width := column.Width(r.slots.out)
	values := column.Fixed(slots, width)
	var scratch []byte
	return replaceValidity(buildText(r.output(), in.Len(), nil, func(row int) []byte {
		scratch = r.spell(scratch[:0], values[row*width:][:width])
		return scratch
	}), validityOf(slots))
}

func setZero(slot, zero []byte) { clear(slot[copy(slot, zero):]) }
