package evolve

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
)

func TestChangedTypes(t *testing.T) {
	const tz = "timestamp with local time zone"
	for _, c := range []struct{ types, values, want string }{
		{"tinyint>bigint", `-128,null`, `-128,null`},
		{"bigint>smallint", `32767,32768,-32769`, `32767,null,null`},
		{"int>boolean>int", `0,-5,null`, `0,1,null`},
		{"boolean>string", `true,false`, `"TRUE","FALSE"`},
		{"int>decimal(4,2)", `99,100,-7`, `"99.00",null,"-7.00"`},
		{"int>float>double", `16777217`, `16777216.0`},
		{"double>int", `1.9,-1.9,3e9,1e300`, `1,-1,null,null`},
		{"double>decimal(9,2)", `4.35,0.285,-1e-9,1e7`, `"4.35","0.29","0.00",null`},
		{"double>string", `1,0.001,1e7,-1.5e-10`, `"1.0","0.001","1.0E7","-1.5E-10"`},
		{"decimal(5,2)>decimal(3,1)", `"1.25","-1.25","99.95"`, `"1.3","-1.3",null`},
		{"decimal(5,2)>string", `"1.50","-0.05","100.00","0"`, `"1.5","-0.05","100","0"`},
		{"decimal(38,2)>bigint", `"-1.99","9223372036854775808"`, `-1,null`},
		{"decimal(5,2)>double", `"4.35"`, `4.35`},
		{"string>int", `"-7","7.0","x",""`, `-7,null,null,null`},
		{"string>double>string", `" 1.5f","inf","-Infinity","1e999",""`, `"1.5",null,"-Infinity","Infinity",null`},
		{"string>decimal(3,1)", `"+.05","1e1","1.2.3","-","1e99"`, `"0.1","10.0",null,null,null`},
		{"string>varchar(2)", `"北京市","a ",null`, `"北京","a ",null`},
		{"string>char(3)", `"北京","abcd",""`, `"北京 ","abc","   "`},
		{"char(4)>string", `" a  "`, `" a"`},
		{"string>binary>string", `"ab",null`, `"61 62",null`},
		{"string>date>timestamp>string", `"2024-2-29 10:00:00","2023-02-29"`, `"2024-02-29 00:00:00",null`},
		{"string>timestamp>date>string", `"1969-12-31T23:59:59.5"`, `"1969-12-31"`},
		{"string>timestamp>" + tz, `"2025-03-10 01:30:00.25"`, `"2025-03-09 17:30:00.25"`},
		{"string>" + tz + ">timestamp", `"2025-03-10 01:30:00"`, `"2025-03-10 01:30:00"`},
	} {
		var types []hive.Type
		for name := range strings.SplitSeq(c.types, ">") {
			parsed, err := ddl.ParseType(name)
			require.NoError(t, err)
			types = append(types, parsed)
		}
		a := columntest.FromJSON(t, types[0].Arrow(), "["+c.values+"]")
		for i, to := range types[1:] {
			convert, err := Converter(types[i], to, time.FixedZone("", 8*3600))
			require.NoError(t, err)
			a, err = convert(a)
			require.NoError(t, err)
			require.Equal(t, to.Arrow(), a.DataType())
		}
		var got []string
		for row := range a.Len() {
			got = append(got, string(render.AppendJSON(nil, a, row)))
		}
		require.JSONEq(t, "["+c.want+"]", "["+strings.Join(got, ",")+"]", c.types)
	}
}

func TestRescaleAgreesWithExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`-?[0-9]{1,38}`).Draw(t, "digits")
		from, to := rapid.IntRange(0, 45).Draw(t, "from"), rapid.IntRange(0, 38).Draw(t, "to")
		unscaled, _ := new(big.Int).SetString(digits, 10)
		exact := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(from)), nil))
		rounded, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(to), ".", "", 1), 10)
		want := Overflow()
		if len(new(big.Int).Abs(rounded).String()) <= MaxPrecision {
			want = decimal128.FromBigInt(rounded)
		}
		require.Equal(t, want, Rescale(decimal128.FromBigInt(unscaled), from, to))
	})
}

func TestProlepticKeepsEveryJulianDate(t *testing.T) {
	days := int32(gregorianStart)
	for year, month, day := 1582, time.October, 4; year > -5; day-- {
		if day == 0 {
			if month--; month == 0 {
				year, month = year-1, time.December
			}
			day = time.Date(2000+year%4, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		}
		if days--; !midnight(Proleptic(days)).Equal(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)) {
			t.Fatalf("%d-%d-%d became %s", year, month, day, midnight(Proleptic(days)))
		}
	}
}

func TestClockAgreesWithItsZone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, err := WriterZone(rapid.SampledFrom([]string{"PST", "PRC", "Australia/Lord_Howe", "GMT-3", "Z"}).Draw(t, "zone"), nil)
		require.NoError(t, err)
		clock := Clock{Zone: zone}
		seconds := rapid.Int64Range(-4e9, 8e9).Draw(t, "start")
		for _, step := range rapid.SliceOf(rapid.Int64Range(-2e7, 2e7)).Draw(t, "steps") {
			seconds += step
			_, offset := time.Unix(seconds, 0).In(zone).Zone()
			require.Equal(t, hive.Wall(seconds+int64(offset), 0), clock.Wall(seconds, 0))
		}
	})
}
