package conform

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
)

// setExact fills a Bool, an integer or a Decimal.
func (f *filler) setExact() {
	f.out = exactType(f.to)
	lowest, highest := exactBounds(f.to)
	newParser := func() parser { return exactParser(f.to.Scale, lowest, highest) }
	switch whole := f.to.Scale == 0; {
	case isInteger(f.from) && whole:
		low, high := saturated(lowest), saturated(highest)
		f.open = func(in arrow.ArrayData) cell {
			value := integers(f.from, in)
			return func(row int, slot []byte) verdict { return putWithin(slot, value(row), low, high) }
		}
	case isFloat(f.from) && f.to.Kind != chtype.Decimal:
		// An integer column gets a large double's true value, not its shortest spelling.
		f.open = func(in arrow.ArrayData) cell {
			var text []byte
			value, parse := floats(f.from, in), newParser()
			return func(row int, slot []byte) verdict {
				v := value(row)
				text = strconv.AppendFloat(text[:0], math.Round(v), 'f', 0, 64)
				return max(parse(text, slot), exactIf(v == math.Round(v)))
			}
		}
	case isNumeric(f.from) || isText(f.from):
		f.parsing(newParser)
	}
}

func exactParser(scale int, lowest, highest *big.Int) parser {
	above, below := strings.TrimLeft(highest.String(), "0"), strings.TrimLeft(lowest.String(), "-0")
	var n number
	return func(text, slot []byte) verdict {
		if !n.parse(text) || n.nan {
			return invalid
		}
		limit := above
		if n.negative {
			limit = below
		}
		n.exponent += scale
		exact := n.toInteger(limit)
		n.put(slot)
		return exactIf(exact)
	}
}

// exactBounds are the least and greatest values of a type, with a Decimal's point left out.
func exactBounds(t chtype.Type) (lowest, highest *big.Int) {
	one := big.NewInt(1)
	lowest, highest = new(big.Int), new(big.Int)
	switch t.Kind {
	case chtype.Int:
		highest.Lsh(one, uint(t.Bits-1))
		lowest.Neg(highest)
		highest.Sub(highest, one)
	case chtype.UInt:
		highest.Lsh(one, uint(t.Bits)).Sub(highest, one)
	case chtype.Decimal:
		highest.Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil).Sub(highest, one)
		lowest.Neg(highest)
	default:
		highest = one
	}
	return lowest, highest
}

func saturated(n *big.Int) int64 {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.Sign() < 0:
		return math.MinInt64
	default:
		return math.MaxInt64
	}
}

func exactType(t chtype.Type) arrow.DataType {
	types := arrow.PrimitiveTypes
	switch {
	case t.Kind == chtype.Bool:
		return types.Uint8
	case t.Kind == chtype.Decimal && t.Precision <= 38:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == chtype.Decimal:
		return &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Bits > 64:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Bits / 8}
	case t.Kind == chtype.UInt:
		return map[int]arrow.DataType{8: types.Uint8, 16: types.Uint16, 32: types.Uint32, 64: types.Uint64}[t.Bits]
	default:
		return map[int]arrow.DataType{8: types.Int8, 16: types.Int16, 32: types.Int32, 64: types.Int64}[t.Bits]
	}
}
