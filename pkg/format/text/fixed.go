package text

import (
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// fixedBuilder builds a column whose values all have one size.
type fixedBuilder struct {
	validity
	plan   *plan
	width  int
	values column.Vector[byte]
	rows   int
	// digits says that a field of nothing but digits is a number, and not the NULL marker.
	digits bool
}

func newFixedBuilder(p *plan, rows int) *fixedBuilder {
	b := &fixedBuilder{plan: p, width: p.width()}
	b.values.Reserve(rows * b.width)
	marker := p.null.text
	exact := p.Kind >= hive.TinyInt && p.Kind <= hive.BigInt || p.Kind == hive.Decimal && p.Scale <= 10
	b.digits = exact && (marker == "" || !isDigit(marker[0]))
	return b
}

func (b *fixedBuilder) add(f fields) error {
	out := b.values.Extend(f.count * b.width)
	switch {
	case !b.digits:
		for i := range f.count {
			b.convert(out, &f, i)
		}
	case b.plan.Kind == hive.Decimal:
		b.addDecimals(out, f)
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

// addDecimals reads fields with up to 7 digits before a point and up to 8 after it, which need no
// rounding, and leaves others to the converter.
func (b *fixedBuilder) addDecimals(out []byte, f fields) {
	scale := b.plan.Scale
	var powers [19]uint64
	for i := range powers {
		powers[i] = uint64(math.Pow10(i))
	}
	limit := powers[min(b.plan.Precision, len(powers)-1)]
	values := arrow.GetData[uint64](out)
	for i := range f.count {
		start, length := f.at(i)
		first := word(f.data, start)
		point := min(bits.TrailingZeros64(zeroBytes(first^'.'*everyByte))/8, length)
		places := max(length-point-1, 0)
		if uint(point-1) < 7 && places <= min(scale, 8) {
			value, bad := eightDigits(first, point)
			if value *= powers[scale]; places > 0 {
				fraction, fractionBad := eightDigits(word(f.data, start+point+1), places)
				value, bad = value+fraction*powers[scale-places], bad|fractionBad
			}
			if values[2*i], values[2*i+1] = value, 0; bad == 0 && value < limit {
				continue
			}
		}
		b.convert(out, &f, i)
	}
}

const everyByte = 0x0101010101010101

// zeroBytes has its lowest set bit in the word's first zero byte.
func zeroBytes(w uint64) uint64 { return (w - everyByte) &^ w & (0x80 * everyByte) }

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
		flags := b.values.Items
		for i, flag := range flags {
			bitutil.SetBitTo(flags, i, flag != 0) // bit i lies in a byte that has been read
		}
		b.values.Items = flags[:(b.rows+7)/8]
	}
	return b.assemble(b.plan.Arrow(), b.rows, nil, b.values.Take()), b.unparsed
}
