package text

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/hive"
)

// fixedBuilder builds a column whose values all have one size.
type fixedBuilder struct {
	validity
	plan   *plan
	width  int
	values vector[byte]
	rows   int
	// digits says that a field of nothing but digits is an integer, and not the NULL marker.
	digits bool
}

func newFixedBuilder(p *plan, rows int) *fixedBuilder {
	b := &fixedBuilder{plan: p, width: p.width()}
	b.values.reserve(rows * b.width)
	marker := p.null.text
	b.digits = p.Kind >= hive.TinyInt && p.Kind <= hive.BigInt && (marker == "" || !isDigit(marker[0]))
	return b
}

func (b *fixedBuilder) add(f fields) error {
	out := b.values.extend(f.count * b.width)
	switch {
	case !b.digits:
		for i := range f.count {
			b.convert(out, &f, i)
		}
	case b.width == 1:
		addIntegers[int8](b, out, f, math.MaxInt8)
	case b.width == 2:
		addIntegers[int16](b, out, f, math.MaxInt16)
	case b.width == 4:
		addIntegers[int32](b, out, f, math.MaxInt32)
	default:
		addIntegers[int64](b, out, f, math.MaxInt64)
	}
	b.rows += f.count
	return nil
}

func (b *fixedBuilder) convert(out []byte, f *fields, i int) {
	value := out[i*b.width : (i+1)*b.width]
	start, length := f.at(i)
	if !b.plan.null.matches(f.data, start, length) {
		if _, ok := b.plan.convert(value[:0], f.data[start:start+length]); ok {
			return
		}
		b.unparsed += int64(one(length > 0))
	}
	clear(value)
	b.setNull(b.rows + i)
}

// addIntegers reads fields of up to 16 digits a word at a time, and leaves others to the converter.
func addIntegers[T int8 | int16 | int32 | int64](b *fixedBuilder, out []byte, f fields, limit uint64) {
	values := arrow.GetData[T](out)
	for i := range values {
		start, length := f.at(i)
		value, bad := uint64(0), uint64(1)
		if uint(length-1) < 8 {
			value, bad = eightDigits(word(f.data, start), length)
		} else if uint(length-1) < 16 {
			high, highBad := eightDigits(word(f.data, start), length-8)
			value, bad = eightDigits(word(f.data, start+length-8), 8)
			value, bad = value+high*1e8, bad|highBad
		}
		values[i] = T(value)
		if bad != 0 || value > limit {
			b.convert(out, &f, i)
		}
	}
}

// eightDigits reads the first 1 to 8 bytes of a word as a number. bad is 0 if all are digits.
func eightDigits(w uint64, length int) (value, bad uint64) {
	w = (w ^ 0x3030303030303030) << ((64 - 8*uint(length)) & 63)
	bad = (w | (w + 0x7676767676767676)) & 0x8080808080808080
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32, bad
}

func (b *fixedBuilder) finish() (arrow.ArrayData, int64) {
	if b.plan.Kind == hive.Boolean {
		flags := b.values.items
		for i, flag := range flags {
			bitutil.SetBitTo(flags, i, flag != 0) // bit i lies in a byte that has been read
		}
		b.values.items = flags[:(b.rows+7)/8]
	}
	return b.assemble(b.plan.Arrow(), b.rows, nil, b.values.take()), b.unparsed
}
