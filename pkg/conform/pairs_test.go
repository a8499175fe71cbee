package conform_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/testenv"
)

var flatTargets = []string{
	"Bool", "Int8", "Int16", "Int32", "Int64", "Int128", "Int256", "UInt8", "UInt16", "UInt32", "UInt64", "UInt128", "UInt256",
	"Float32", "Float64", "Decimal(1, 0)", "Decimal(5, 2)", "Decimal(9, 9)", "Decimal(18, 4)", "Decimal(38, 0)", "Decimal(38, 10)",
	"Decimal(38, 38)", "Decimal(76, 0)", "Decimal(76, 38)", "String", "FixedString(1)", "FixedString(16)",
	"Enum8('a' = -128, 'true' = 1, '2' = 127)", "Enum16('北京' = 256, 'a' = 32767)", "UUID", "IPv4", "IPv6", "Date", "Date32",
	"DateTime", "DateTime('America/New_York')", "DateTime64(0)", "DateTime64(1)", "DateTime64(3, 'UTC')", "DateTime64(5)",
	"DateTime64(6, 'Asia/Shanghai')", "DateTime64(7)", "DateTime64(9)",
}

// integers are those of a width that lie at the bounds of any type, and some others.
func integers(random *rand.Rand, bits int) []string {
	var all []string
	add := func(n *big.Int) {
		for _, step := range []int64{-1, 0, 1} {
			if near := new(big.Int).Add(n, big.NewInt(step)); near.BitLen() < bits {
				all = append(all, near.String(), new(big.Int).Not(near).String())
			}
		}
	}
	for _, power := range []uint{0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 127, 128, 255, 256} {
		add(new(big.Int).Lsh(big.NewInt(1), power))
	}
	for _, n := range []string{"10", "1000", "19700101", "21490606", "1e14", "1e28", "1e38", "1e76"} {
		add(rat(n).Num())
	}
	for range 5 {
		add(big.NewInt(random.Int64() >> random.IntN(63)))
	}
	return all
}

func decimals(random *rand.Rand, precision, scale int) []string {
	digits := []string{"0", "1", "-1", "5", strings.Repeat("9", precision), "-" + strings.Repeat("9", precision)}
	for range 40 {
		n := []byte(strings.Repeat("0", 1+random.IntN(precision)))
		for i := range 1 + random.IntN(len(n)) {
			n[i] += byte(random.IntN(10))
		}
		digits = append(digits, []string{"", "-"}[random.IntN(2)]+string(n))
	}
	for i, d := range digits {
		digits[i] = scaled(rat(d), -scale).FloatString(scale)
	}
	return digits
}

func floats(random *rand.Rand, hiveType string, extremes ...string) []string {
	values := slices.Concat(extremes, integers(random, 100), decimals(random, 9, 4), strings.Fields(
		"4.35 0.29 0.1 0.5 -0.5 -0.0 999.99 999.995 1e23 1e38 1e-10 1e-45 3.4028235e38 NaN Infinity -Infinity"))
	a := build(hiveType, values...)
	for i := range values {
		values[i] = render.Text(a, i)
	}
	return values
}

func timestamps(random *rand.Rand) []string {
	values := strings.Split("0001-01-01 00:00:00,1677-09-21 08:18:26,1677-09-21 08:18:27,1900-01-01 00:00:00,1969-12-31 16:00:00,"+
		"1969-12-31 23:59:59.5,1970-01-01 00:00:00,1970-01-01 07:59:59,1970-01-01 08:00:00,2106-02-07 06:28:15,2106-02-07 06:28:16,"+
		"2106-02-07 14:28:15,2106-02-07 14:28:16,2262-04-12 07:47:15.999999999,2262-04-12 07:47:17,9999-12-31 00:00:00,"+
		"9999-12-31 15:59:59.999999,9999-12-31 23:59:59,9999-12-31 23:59:59.999999999", ",")
	for range 40 {
		at := time.Unix(random.Int64N(12e9)-1e9, random.Int64N(1e9)).UTC()
		values = append(values, at.Truncate(time.Duration(scaled(rat("1"), random.IntN(10)).Num().Int64())).Format(wallLayout))
	}
	return values
}

func flatSources(random *rand.Rand) map[string][]string {
	dates := strings.Fields("0001-01-01 1899-12-31 1900-01-01 1969-12-31 1970-01-01 1970-01-02 2024-02-29 2149-06-06 2149-06-07 2299-12-31 2300-01-01 9999-12-31")
	return map[string][]string{
		"boolean": {"true", "false"}, "tinyint": integers(random, 8), "smallint": integers(random, 16),
		"int": integers(random, 32), "bigint": integers(random, 64),
		"float": floats(random, "float"), "double": floats(random, "double", "1e308", "5e-324", "3.5e38", "0.10000000149011612"),
		"decimal(5,2)": decimals(random, 5, 2), "decimal(16,2)": decimals(random, 16, 2), "decimal(38,0)": decimals(random, 38, 0),
		"decimal(38,18)": decimals(random, 38, 18), "decimal(38,38)": decimals(random, 38, 38),
		"binary": {"", "\x00\xff", strings.Repeat("\x80", 16), strings.Repeat("\x80", 17)}, "date": dates,
		"timestamp": timestamps(random), "timestamp with local time zone": timestamps(random),
		"string": slices.Concat(integers(random, 300), decimals(random, 76, 38), decimals(random, 7, 3), dates, timestamps(random), strings.Split(
			", ,a,a,北京,true,false, 7 ,+7,007,1.,.5,1.50,1e2,1E-2,12e-1,1e400,1e-400,0e400,-0,0.10000000000000001,NaN,-Infinity,-,.,1e,1.2.3,7x,"+
				"2023-02-29,2023-6-7,2023/06/07,2023-00-10,2023-06-07 24:00:00,2023-06-07T10:11,2023-06-07T10:11:12.5Z,2023-06-07T10:11:12-03:30,"+
				"0.0.0.0,255.255.255.255,1.2.3.256,10.1.2.3,::,::1,::ffff:1.2.3.4,fe80::1%eth0,2001:db8::ff00:42,2001:db8::ff:4:1,"+
				"123E4567-e89b-12d3-a456-426614174000,123e4567e89b12d3a456426614174001,123e4567-e89b-12d3-a456-42661417400g", ",")),
	}
}

// TestEveryPairOfFlatTypes checks that a value is accepted if and only if the column can hold it,
// and that ClickHouse then holds that very value.
func TestEveryPairOfFlatTypes(t *testing.T) {
	db := testenv.ClickHouse(t)
	for from, values := range flatSources(rand.New(rand.NewPCG(1, 2))) {
		values = append(values, null)
		padded := build(from, append([]string{null}, values...)...)
		t.Run(from, func(t *testing.T) {
			checkPairs(t, db, from, values, build(from, values...), config.Sink{}, "%s", "Nullable(%s)")
			checkPairs(t, db, from, values, array.NewSlice(padded, 1, int64(padded.Len())), lenient, "LowCardinality(%s)")
			if from == "string" {
				checkPairs(t, db, from, values, dictionary(values...), config.Sink{}, "%s", "Nullable(%s)", "LowCardinality(Nullable(%s))")
				checkPairs(t, db, from, values, dictionary(values...), lenient, "%s")
			}
		})
	}
}

func checkPairs(t *testing.T, db *testenv.Database, from string, values []string, source arrow.Array, sink config.Sink, wrappers ...string) {
	const zone = "Asia/Shanghai"
	var types, expressions []string
	var columns []arrow.Array
	var rejected []map[int]bool
	var changed []int64
	for _, wrapper := range wrappers {
		for _, target := range flatTargets {
			m := mapping{from: from, to: fmt.Sprintf(wrapper, target), zone: zone, sink: sink}
			if strings.Contains(target, "Decimal") || strings.Contains(target, "Enum") || strings.Contains(target, "DateTime64") {
				m.to = strings.Replace(m.to, "LowCardinality("+target+")", target, 1) // ClickHouse has no such type
				m.to = strings.Replace(m.to, "LowCardinality(Nullable("+target+"))", target, 1)
			}
			if _, err := m.plan(); err != nil {
				require.True(t, fault.IsUsage(err) && from != "string", err)
				continue
			}
			result := m.apply(t, source)
			types, expressions = append(types, m.to), append(expressions, readBack(must(chtype.Parse(m.to))))
			columns, rejected = append(columns, result.Columns[0]), append(rejected, rejectedRows(result))
			if changed = append(changed, 0); result.Changed != nil {
				changed[len(changed)-1] = result.Changed[0].Defaulted + result.Changed[0].Clamped
			}
		}
	}
	fromType, location := must(ddl.ParseType(from)), must(time.LoadLocation(zone))
	for i, got := range roundTrip(t, db, types, columns, expressions) {
		to := must(chtype.Parse(types[i]))
		var misfits int64
		for row, value := range values {
			want, fits := expect(fromType, value, to, location)
			if fits && (rejected[i][row] || want != got[row]) {
				t.Errorf("%q into %s: want %s, got %s, rejected: %v", value, types[i], want, got[row], rejected[i][row])
			}
			if !fits && !rejected[i][row] {
				misfits++
				assert.NotEmpty(t, sink.OutOfRange, "%q went into %s as %s", value, types[i], got[row])
			}
		}
		assert.Equal(t, misfits, changed[i], "changes counted for %s", types[i])
	}
}
