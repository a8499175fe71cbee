package conform

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// verdict says how one value went into its slot.
type verdict uint8

const (
	fits    verdict = iota
	inexact         // the slot holds the nearest value instead
	invalid         // no value of the type stands for it
	blank           // it is text that stands for NULL
)

// cell writes the value of a row that is not NULL into a slot.
type cell func(row int, slot []byte) verdict

// parser writes the value that some text spells into a slot.
type parser func(text []byte, slot []byte) verdict

// filler converts values, one by one, into a fixed-width type.
type filler struct {
	rules
	from hive.Type
	to   chtype.Type
	out  arrow.DataType
	zero []byte
	// open starts on one array. The cell owns any scratch space, so a filler is safe to share.
	open func(in arrow.ArrayData) cell
	// spell is set if the slots are to be sent as text.
	spell func(to, slot []byte) []byte
	// keeper names a type that holds a row's inexact value. It may be nil.
	keeper func(in arrow.ArrayData, row int) chtype.Type
}

// filler returns nil if no value of from has a meaning as to.
func (r rules) filler(from hive.Type, to chtype.Type) *filler {
	f := &filler{rules: r, from: from, to: to}
	switch to.Kind {
	case chtype.Bool, chtype.Int, chtype.UInt, chtype.Decimal:
		f.setExact()
	case chtype.Float:
		f.setFloat()
	case chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64:
		f.setTime()
	case chtype.FixedString:
		f.setFixedString()
	case chtype.Enum:
		f.setEnum()
	case chtype.UUID, chtype.IPv4, chtype.IPv6:
		f.setIdentifier()
	}
	if f.open == nil {
		return nil
	}
	return f
}

// parsing converts by way of the values' text. Going through decimal digits is what keeps the
// double 4.35 from becoming 4.34.
func (f *filler) parsing(newParser func() parser) {
	f.open = func(in arrow.ArrayData) cell {
		spell, parse := speller(f.from, in), newParser()
		return func(row int, slot []byte) verdict {
			text := trim(spell(row))
			if isBlank(text) {
				return blank
			}
			return parse(text, slot)
		}
	}
}

func (f *filler) fill(in arrow.ArrayData, n *notes) arrow.ArrayData {
	rows, width, valid := in.Len(), column.Width(f.out), validityOf(in)
	buffer := column.NewBuffer(rows * width)
	values, write := buffer.Bytes(), f.open(in)
	blanks := false
	for row := range rows {
		slot := values[row*width:][:width]
		if valid.null(row) {
			setZero(slot, f.zero)
			continue
		}
		switch v := write(row, slot); {
		case v == fits:
		case v == inexact && f.clamp:
			n.mark(row, clamped)
		case v == blank:
			if !blanks {
				valid, blanks = valid.and(nil, rows), true
			}
			bitutil.ClearBit(valid, row)
			setZero(slot, f.zero)
			n.mark(row, nulled)
		default:
			setZero(slot, f.zero)
			n.reject(row, f.explain(v, in, row))
		}
	}
	out := column.Assemble(f.out, rows, 0, nil, nil, buffer)
	if valid == nil {
		return out
	}
	return replaceValidity(out, valid)
}

func (f *filler) explain(v verdict, in arrow.ArrayData, row int) string {
	const shown = 64
	text := speller(f.from, in)(row)
	value := string(text[:cutAt(text, shown)])
	if isText(f.from) || f.from.Kind == hive.Binary {
		value = strconv.Quote(value)
	}
	if len(text) > shown {
		value += "..."
	}
	switch {
	case v == invalid:
		return fmt.Sprintf("%s is not a value of %.200s; correct it, or make the column a String", value, f.to)
	case f.keeper == nil:
		return fmt.Sprintf("%s does not fit %s; widen the column, or set sink.out_of_range: clamp", value, f.to)
	}
	keeper := f.keeper(in, row)
	keeper.Nullable = f.to.Nullable
	return fmt.Sprintf("%s does not fit %s; to keep it, set sink.types: {%s: %q} (in an existing table, ALTER the column to that type), or set sink.out_of_range: clamp",
		value, f.to, f.column, f.columnWith(keeper))
}
