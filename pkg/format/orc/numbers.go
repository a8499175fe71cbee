package orc

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

type booleans struct {
	smallValues
	data flagRuns
}

func (v *booleans) start(c *stripeColumn) error {
	v.data.open(c, dataStream)
	return nil
}

func (v *booleans) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.data.next(m.Valid)
	if err != nil {
		return nil, err
	}
	return columnar.Booleans(m, dense), nil
}

type tinyInts struct {
	smallValues
	data byteRuns
}

func (v *tinyInts) start(c *stripeColumn) error {
	v.data.open(c, dataStream)
	return nil
}

func (v *tinyInts) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.data.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[uint8](m.Len)
	copy(out.Slots, dense)
	return out.Dense(arrow.PrimitiveTypes.Int8, m), nil
}

// wholes reads the wider integers, and dates.
type wholes[T int16 | int32 | int64] struct {
	smallValues
	typ    arrow.DataType
	hybrid bool // they are days of that calendar
	data   integerRuns
}

func (v *wholes[T]) start(c *stripeColumn) error {
	c.openIntegers(&v.data, dataStream, true)
	return nil
}

func (v *wholes[T]) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.data.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[T](m.Len)
	slots, lost := out.Slots[:len(dense)], int64(0)
	for i, value := range dense {
		slots[i] = T(value)
		lost |= value ^ int64(T(value))
	}
	if lost != 0 {
		return nil, columnar.Damagedf("a number is too large for its type")
	}
	if v.hybrid {
		for i, days := range slots {
			slots[i] = T(evolve.Proleptic(int32(days)))
		}
	}
	return out.Dense(v.typ, m), nil
}

type floats[T float32 | float64] struct {
	smallValues
	typ  arrow.DataType
	data stream
}

func (v *floats[T]) start(c *stripeColumn) error {
	c.open(&v.data, dataStream)
	return nil
}

func (v *floats[T]) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.data.take(m.Valid * v.typ.(arrow.FixedWidthDataType).Bytes())
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[T](m.Len)
	copy(arrow.GetBytes(out.Slots), dense)
	return out.Dense(v.typ, m), nil
}

// decimals reads digits as varints of any length, each with its own scale.
type decimals struct {
	smallValues
	typ    hive.Type
	digits stream
	scales integerRuns
}

func (v *decimals) start(c *stripeColumn) error {
	c.open(&v.digits, dataStream)
	c.openIntegers(&v.scales, secondaryStream, true)
	return nil
}

func (v *decimals) read(m columnar.Mask) (arrow.Array, error) {
	scales, err := v.scales.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[decimal128.Num](m.Len)
	for i := 0; ; i++ {
		if i += v.readShort(out.Slots[i:], scales[i:]); i == len(scales) {
			return out.Dense(v.typ.Arrow(), m), nil
		}
		scale := scales[i]
		value, err := v.next()
		if err != nil {
			return nil, err
		}
		if int64(int32(scale)) != scale {
			return nil, columnar.Damagedf("a decimal has the scale %d", scale)
		}
		if int(scale) != v.typ.Scale {
			value = evolve.Rescale(value, int(scale), v.typ.Scale)
		}
		out.Slots[i] = value
	}
}

// readShort reads values for as long as they take at most four bytes and need at most nine more
// zeros, which Hive leaves out. It returns their number.
func (v *decimals) readShort(out []decimal128.Num, scales []int64) (n int) {
	tens := [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
	stored, at := v.digits.unread(), 0
	for ; n < len(scales) && at+4 <= len(stored); n++ {
		word, zeros := binary.LittleEndian.Uint32(stored[at:at+4]), uint64(int64(v.typ.Scale)-scales[n])
		last := ^word & 0x80808080
		if last == 0 || zeros >= uint64(len(tens)) {
			break
		}
		word &= last ^ (last - 1)
		at += bits.TrailingZeros32(last)>>3 + 1
		word = word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21)
		out[n] = columnar.Decimal(unzigzag(uint64(word)) * tens[zeros])
	}
	v.digits.read += at
	return n
}

func (v *decimals) next() (decimal128.Num, error) {
	const longest = 64 // bytes; Hive 0.11 did not keep to 38 digits
	stored := v.digits.unread()
	if len(stored) < longest {
		var err error
		if stored, err = v.digits.window(longest); err != nil {
			return decimal128.Num{}, err
		}
	}
	if short, n := binary.Uvarint(stored); n > 0 {
		v.digits.read += n
		return columnar.Decimal(unzigzag(short)), nil
	}
	var high, low uint64
	overflow := false
	for i, b := range stored[:min(len(stored), longest)] {
		group, shift := uint64(b&0x7f), 7*i
		if shift < 64 {
			low, high = low|group<<shift, high|group>>(64-shift)
		} else {
			high |= group << (shift - 64)
			overflow = overflow || group>>max(128-shift, 0) != 0
		}
		if b < 0x80 {
			if v.digits.read += i + 1; overflow {
				return evolve.Overflow(), nil
			}
			sign := -(low & 1)
			return decimal128.New(int64(high>>1^sign), (low>>1|high<<63)^sign), nil
		}
	}
	return decimal128.Num{}, endsEarly()
}

// shortDecimals reads the form that ORC 2 gives to decimals of up to 18 digits.
type shortDecimals struct {
	smallValues
	typ         hive.Type
	storedScale int
	data        integerRuns
}

func (v *shortDecimals) start(c *stripeColumn) error {
	c.openIntegers(&v.data, dataStream, true)
	v.data.version2 = true
	return nil
}

func (v *shortDecimals) read(m columnar.Mask) (arrow.Array, error) {
	dense, err := v.data.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[decimal128.Num](m.Len)
	for i, value := range dense {
		out.Slots[i] = evolve.Rescale(columnar.Decimal(value), v.storedScale, v.typ.Scale)
	}
	return out.Dense(v.typ.Arrow(), m), nil
}
