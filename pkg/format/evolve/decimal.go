package evolve

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// MaxPrecision is the most digits of a Hive decimal.
const MaxPrecision = 38

// Overflow is what a reader puts for a number that it cannot hold. No decimal type holds it
// either, so a Converter makes it NULL.
func Overflow() decimal128.Num { return decimal128.New(math.MaxInt64, math.MaxUint64) }

// Rescale moves v from one scale to another, rounding half away from zero. The result is Overflow
// if it has more than MaxPrecision digits.
func Rescale(v decimal128.Num, from, to int) decimal128.Num {
	switch {
	case from == to || v.Sign() == 0:
		return v
	case from > to && fits(v, MaxPrecision):
		return dropDigits(v, from-to, true)
	case from < to && to-from < MaxPrecision && fits(v, MaxPrecision-(to-from)):
		return v.Mul(decimal128.GetScaleMultiplier(to - from))
	}
	return Overflow()
}

func fits(v decimal128.Num, precision int) bool {
	size := v.Abs()
	return size.HighBits() >= 0 && size.Less(decimal128.GetScaleMultiplier(precision))
}

// dropDigits divides v by 10 to the power of n.
func dropDigits(v decimal128.Num, n int, round bool) decimal128.Num {
	size := v.Abs()
	high, low, digit := uint64(size.HighBits()), size.LowBits(), uint64(0)
	for range min(n, MaxPrecision+2) {
		low, digit = bits.Div64(high%10, low, 10)
		high /= 10
	}
	size = decimal128.New(int64(high), low)
	if round && digit >= 5 {
		size = size.Add(decimal128.FromU64(1))
	}
	if v.Sign() < 0 {
		return size.Negate()
	}
	return size
}

func toDecimal(from, to hive.Type) Func {
	var scaled source[decimal128.Num]
	parse := func(s string) (decimal128.Num, bool) { return parseDecimal(s, to.Scale) }
	switch {
	case from.Kind == hive.Decimal:
		scaled = then(stored[decimal128.Num], func(v decimal128.Num) (decimal128.Num, bool) {
			return Rescale(v, from.Scale, to.Scale), true
		})
	case isWhole(from):
		scaled = then(wholes(from), func(v int64) (decimal128.Num, bool) {
			return Rescale(decimal128.FromI64(v), 0, to.Scale), true
		})
	case isFloating(from):
		scaled = then(spellings(from), parse)
	default:
		scaled = then(texts(from), parse)
	}
	convert := collect(then(scaled, func(v decimal128.Num) (decimal128.Num, bool) { return v, fits(v, to.Precision) }), to)
	if from.Kind != hive.Decimal || from.Precision != to.Precision || from.Scale != to.Scale {
		return convert
	}
	return func(a arrow.Array) (arrow.Array, error) {
		short := int64(decimal128.GetScaleMultiplier(min(to.Precision, 18)).LowBits())
		for _, v := range column.Values[decimal128.Num](a.Data()) {
			low := int64(v.LowBits())
			if (v.HighBits() != low>>63 || low >= short || low <= -short) && !fits(v, to.Precision) {
				return convert(a)
			}
		}
		return a, nil
	}
}

// parseDecimal reads digits with an optional sign, point and exponent.
func parseDecimal(s string, scale int) (v decimal128.Num, ok bool) {
	s, exponent, scientific := strings.Cut(strings.ToUpper(strings.Trim(s, " ")), "E")
	negative := strings.HasPrefix(s, "-")
	if negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	digits, from := whole+fraction, len(fraction)
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return v, false
	}
	if scientific {
		power, err := strconv.ParseInt(exponent, 10, 16)
		if err != nil {
			return v, false
		}
		from -= int(power)
	}
	digits = strings.TrimLeft(digits, "0")
	var carry uint64
	if kept := len(digits) - (from - scale); kept < len(digits) {
		if kept >= 0 && digits[kept] >= '5' {
			carry = 1
		}
		digits, from = digits[:max(kept, 0)], scale
	}
	if len(digits) > MaxPrecision {
		return v, false
	}
	for _, digit := range []byte(digits) {
		v = v.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(digit - '0')))
	}
	if v = v.Add(decimal128.FromU64(carry)); negative {
		v = v.Negate()
	}
	return Rescale(v, from, scale), true
}

// spellDecimal prints v with no trailing zeros.
func spellDecimal(v decimal128.Num, scale int) string {
	digits := v.Abs().BigInt().String()
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	digits = digits[:point] + strings.TrimRight("."+digits[point:], "0")
	if v.Sign() < 0 {
		digits = "-" + digits
	}
	return strings.TrimSuffix(digits, ".")
}
