package conform

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// setFloat fills a Float32 or Float64. A number fits if the nearest float gives back every digit
// that the number has: 0.1 does, and 16777217 in a Float32 does not.
func (f *filler) setFloat() {
	if !isNumeric(f.from) && !isText(f.from) {
		return
	}
	f.out = arrow.PrimitiveTypes.Float64
	if f.to.Bits == 32 {
		f.out = arrow.PrimitiveTypes.Float32
	}
	f.parsing(func() parser { return (&floatParser{size: f.to.Bits}).parse })
	if isFloat(f.from) {
		byText := f.open
		f.open = func(in arrow.ArrayData) cell {
			value, parse := floats(f.from, in), byText(in)
			return func(row int, slot []byte) verdict {
				if v := value(row); float64(float32(v)) == v {
					putFloat(slot, v)
					return fits
				}
				return parse(row, slot)
			}
		}
	}
}

// maxFloatDigits is more than the exact value of any float has.
const maxFloatDigits = 800

type floatParser struct {
	size        int
	given, back number
	scratch     []byte
}

func (p *floatParser) parse(text, slot []byte) verdict {
	if !p.given.parse(text) {
		return invalid
	}
	magnitude, exact := p.nearest()
	if p.given.negative {
		magnitude = -magnitude
	}
	putFloat(slot, magnitude)
	return exactIf(exact)
}

func (p *floatParser) nearest() (magnitude float64, exact bool) {
	n := &p.given
	switch {
	case n.nan:
		return math.NaN(), true
	case n.infinite:
		return math.Inf(1), true
	case len(n.digits) == 0:
		return 0, true
	}
	p.scratch = strconv.AppendInt(append(append(append(p.scratch[:0], "0."...), n.digits...), 'e'), int64(n.exponent+len(n.digits)), 10)
	magnitude, err := strconv.ParseFloat(view(p.scratch), p.size)
	switch {
	case err != nil && p.size == 32:
		return math.MaxFloat32, false
	case err != nil:
		return math.MaxFloat64, false
	}
	if p.givesBack(magnitude, min(len(n.digits), maxFloatDigits)-1) {
		return magnitude, true
	}
	// The shortest spelling is not always the rounded one. It counts unless it drops written zeros.
	return magnitude, p.givesBack(magnitude, -1) && len(p.back.digits) == len(n.digits)
}

func (p *floatParser) givesBack(v float64, decimals int) bool {
	p.scratch = strconv.AppendFloat(p.scratch[:0], v, 'e', decimals, p.size)
	return p.back.parse(p.scratch) && p.back.equals(&p.given)
}

func putFloat(slot []byte, v float64) {
	if len(slot) == 4 {
		binary.LittleEndian.PutUint32(slot, math.Float32bits(float32(v)))
	} else {
		binary.LittleEndian.PutUint64(slot, math.Float64bits(v))
	}
}
