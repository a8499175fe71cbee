package conform_test

import (
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/hive"
)

// The model says, with big numbers and the standard library's parsers, what ClickHouse must show
// for a value, and whether the column holds it at all.

func rat(text string) *big.Rat {
	if r, ok := new(big.Rat).SetString(text); ok {
		return r
	}
	return nil
}

func scaled(r *big.Rat, digits int) *big.Rat {
	return new(big.Rat).Mul(r, rat("1e"+strconv.Itoa(digits)))
}

// readBack is the SQL that shows a column as the model spells it.
func readBack(to chtype.Type) string {
	switch to.Kind {
	case chtype.Bool:
		return "toUInt8($)"
	case chtype.Float:
		return "if(isNaN($), 1, reinterpretAsUInt64(toFloat64($)))"
	case chtype.String, chtype.FixedString:
		return "lower(hex($))"
	case chtype.DateTime, chtype.DateTime64:
		return "toString($, 'Asia/Shanghai')"
	default:
		return "$"
	}
}

func expect(from hive.Type, text string, to chtype.Type, zone *time.Location) (want string, fits bool) {
	trimmed := strings.TrimSpace(text)
	if text == null || trimmed == "" && to.Kind != chtype.String && to.Kind != chtype.FixedString {
		return null, to.Nullable
	}
	switch to.Kind {
	case chtype.String:
		return hex.EncodeToString([]byte(text)), true
	case chtype.FixedString:
		return hex.EncodeToString([]byte(text + strings.Repeat("\x00", max(to.Length-len(text), 0)))), len(text) <= to.Length
	case chtype.Enum:
		for _, m := range to.Members {
			if isInteger := from.Kind >= hive.TinyInt && from.Kind <= hive.BigInt; isInteger && text == strconv.Itoa(m.Value) || !isInteger && text == m.Name {
				return m.Name, true
			}
		}
		return "", false
	case chtype.UUID:
		parts := uuid.FindStringSubmatch(strings.ToLower(text))
		if parts == nil {
			return "", false
		}
		return strings.Join(parts[1:], "-"), true
	case chtype.IPv4, chtype.IPv6:
		address, err := netip.ParseAddr(text)
		if to.Kind == chtype.IPv4 {
			return address.Unmap().String(), address.Unmap().Is4()
		}
		return netip.AddrFrom16(address.As16()).String(), err == nil && address.Zone() == ""
	case chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64:
		return expectTime(from, trimmed, to, zone)
	}
	trimmed = strings.NewReplacer("true", "1", "false", "0").Replace(trimmed)
	if to.Kind == chtype.Float {
		if to.LowCardinality && strings.Trim(trimmed, "-0.") == "" {
			trimmed = strings.Replace(trimmed, "-0", "0", 1) // its dictionary has one zero
		}
		return expectFloat(from, trimmed, to.Bits)
	}
	return expectExact(from, trimmed, to)
}

var uuid = regexp.MustCompile(`^([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$`)

// binaryValue is the true value of a float or double.
func binaryValue(from hive.Type, text string) (value float64, isFloat bool) {
	switch from.Kind {
	case hive.Float:
		return must(strconv.ParseFloat(text, 32)), true
	case hive.Double:
		return must(strconv.ParseFloat(text, 64)), true
	}
	return 0, false
}

func expectExact(from hive.Type, text string, to chtype.Type) (string, bool) {
	value := rat(text)
	if value == nil {
		return "", false
	}
	if f, ok := binaryValue(from, text); ok && to.Kind != chtype.Decimal {
		value.SetFloat64(f)
	}
	units := scaled(value, to.Scale)
	want, n := units.Num().String(), units.Num()
	switch {
	case !units.IsInt():
		return "", false
	case to.Kind == chtype.Decimal:
		decimals, _ := value.FloatPrec()
		return value.FloatString(decimals), len(strings.TrimPrefix(want, "-")) <= to.Precision
	case to.Kind == chtype.Int && n.Sign() < 0:
		return want, new(big.Int).Not(n).BitLen() < to.Bits
	case to.Kind == chtype.Int:
		return want, n.BitLen() < to.Bits
	default:
		return want, n.Sign() >= 0 && n.BitLen() <= max(to.Bits, 1)
	}
}

func expectFloat(from hive.Type, text string, bits int) (string, bool) {
	show := func(f float64) string { return strconv.FormatUint(math.Float64bits(f), 10) }
	nearest, err := strconv.ParseFloat(text, bits)
	if f, ok := binaryValue(from, text); ok && !math.IsNaN(f) && (bits == 64 || float64(float32(f)) == f) {
		return show(f), true
	}
	switch {
	case math.IsNaN(nearest):
		return "1", true
	case err != nil || math.IsInf(nearest, 0):
		return show(nearest), err == nil
	}
	// It fits if it is off by no more than half a unit in the last place written.
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	last := must(strconv.Atoi(exponent+"0"))/10 - len(strings.TrimRight(fraction, "0"))
	gap := new(big.Rat).Sub(rat(text), new(big.Rat).SetFloat64(nearest))
	return show(nearest), gap.Abs(gap).Cmp(scaled(rat("0.5"), last)) <= 0
}

func expectTime(from hive.Type, text string, to chtype.Type, zone *time.Location) (string, bool) {
	in := zone
	if from.Kind == hive.TimestampLocalTZ {
		in = time.UTC
	}
	for _, layout := range []string{"2006-1-2", "20060102", "2006/1/2", wallLayout, "2006-01-02T15:04", time.RFC3339Nano} {
		at, err := time.ParseInLocation(layout, text, in)
		if err != nil {
			continue
		}
		at = at.In(zone)
		day := at.Format(time.DateOnly)
		midnight := at.Format(wallLayout) == day+" 00:00:00"
		shown := at.Format(time.DateTime + strings.TrimSuffix("."+strings.Repeat("0", to.Scale), "."))
		whole := at.Nanosecond()%int(math.Pow10(9-to.Scale)) == 0
		switch {
		case to.Kind == chtype.Date:
			return day, midnight && "1970-01-01" <= day && day <= "2149-06-06"
		case to.Kind == chtype.Date32:
			return day, midnight && "1900-01-01" <= day && day <= "2299-12-31"
		case to.Kind == chtype.DateTime:
			return shown, whole && at.Unix() == int64(uint32(at.Unix()))
		case to.Scale > 6:
			utc := at.UTC().Format(time.DateTime)
			return shown, whole && "1677-09-21 00:12:44" <= utc && utc <= "2262-04-11 23:47:15"
		default:
			return shown, whole && at.Year() <= 9999
		}
	}
	return "", false
}
