package render_test

import (
	"encoding/json"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
)

func arrayOf(t *testing.T, hiveType, values string) arrow.Array {
	t.Helper()
	typ, err := ddl.ParseType(hiveType)
	require.NoError(t, err)
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ.Arrow(), strings.NewReader(values))
	require.NoError(t, err)
	return a
}

func printed(t *testing.T, format render.Format, names []string, columns ...arrow.Array) string {
	t.Helper()
	var direct, prepared strings.Builder
	w := render.NewWriter(&direct, format, names)
	require.NoError(t, w.Write(columns))
	require.NoError(t, w.Flush())
	w = render.NewWriter(&prepared, format, names)
	require.NoError(t, w.WritePrepared(w.Prepare(columns)))
	require.NoError(t, w.Flush())
	require.Equal(t, direct.String(), prepared.String())
	return direct.String()
}

func TestTheThreeFormats(t *testing.T) {
	names := []string{"city", "n", "tags"}
	columns := []arrow.Array{
		arrayOf(t, "string", `["北京", "a\tb\\\u001b[0m", null]`),
		arrayOf(t, "int", `[5, -120, null]`),
		arrayOf(t, "array<string>", `[["x", null], [], null]`),
	}
	require.Equal(t, `city               n  tags
--------------  ----  ----------
北京               5  ["x",null]
a\tb\\u001b[0m  -120  []
NULL            NULL  NULL
`, printed(t, render.Table, names, columns...))
	require.Equal(t, "北京\t5\t[\"x\",null]\na\\tb\\\\\x1b[0m\t-120\t[]\n\\N\t\\N\t\\N\n", printed(t, render.TSV, names, columns...))
	require.Equal(t, `{"city":"北京","n":5,"tags":["x",null]}
{"city":"a\tb\\\u001b[0m","n":-120,"tags":[]}
{"city":null,"n":null,"tags":null}
`, printed(t, render.JSONL, names, columns...))

	var out strings.Builder
	require.NoError(t, render.Strings(&out, []string{"name", "rows", "note"}, [][]string{{"甲\n", "1,200", "ok"}, {"b", "7"}}))
	require.Equal(t, "name   rows  note\n----  -----  ----\n甲\\n  1,200  ok\nb         7\n", out.String())
}

func TestValuesAreSpelledAsHiveDoes(t *testing.T) {
	for _, c := range [][3]string{
		{"double", `100`, `100.0`}, {"double", `1e300`, `1.0E300`}, {"double", `0.00012`, `1.2E-4`}, {"float", `16777216`, `1.6777216E7`},
		{"float", `0.1`, `0.1`}, {"double", `"NaN"`, `"NaN"`}, {"float", `"-Inf"`, `"-Infinity"`},
		{"binary", `"AP8="`, `"00ff"`}, {"date", `"0001-01-01"`, `"0001-01-01"`},
		{"timestamp", `{"months":0,"days":-1,"nanoseconds":1500000000}`, `"1969-12-31 00:00:01.5"`},
		{"map<int,struct<a:date>>", `[{"key":7,"value":{"a":null}},{"key":8,"value":null}]`, `{"7":{"a":null},"8":null}`},
		{"map<string,int>", `[]`, `{}`},
	} {
		// As the second row of a slice, so that offsets count.
		a := array.NewSlice(arrayOf(t, c[0], "[null,"+c[1]+","+c[1]+"]"), 1, 3)
		require.Equal(t, c[2], string(render.AppendJSON(nil, a, 1)), c)
	}
	floats := array.NewFloat64Builder(memory.DefaultAllocator)
	floats.Append(math.Copysign(0, -1))
	require.Equal(t, "-0.0", render.Text(floats.NewArray(), 0))
	require.Equal(t, "\"a\ufffdb\ufffd\ufffd\ufffd\"", string(render.AppendJSONString(nil, "a\xe4\xb8b\xff\xff\xf0\x9f\x98")))
}

func TestDecimalsAgreeWithBigRat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, _ := new(big.Int).SetString(rapid.StringMatching(`-?[0-9]{1,38}`).Draw(t, "digits"), 10)
		scale := rapid.IntRange(0, 38).Draw(t, "scale")
		b := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 38, Scale: int32(scale)})
		b.Append(decimal128.FromBigInt(n))
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		require.Equal(t, want.FloatString(scale), render.Text(b.NewArray(), 0))
	})
}

func TestAnyTextIsValidJSONAndHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var back string
		require.NoError(t, json.Unmarshal(render.AppendJSONString(nil, text), &back))
		require.Equal(t, text, back)

		raw := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		require.True(t, json.Valid(render.AppendJSONString(nil, raw)))
		require.False(t, strings.ContainsFunc(render.Harmless(raw+text), unicode.IsControl))
	})
}

func TestAColumnIsEscapedAsEachOfItsValuesIs(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "plain words ", "北", "\xe5", "\x8c\x97", "\t", "\n", "\r", "\\", `"`, "\x00", "\x1f", "\x7f", "\u0085", "¥", "—", "\u2028", "\u2066", "\ufffd",
	})
	tsv := strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `\`, `\\`)
	rapid.Check(t, func(r *rapid.T) {
		few := rapid.SampledFrom(rapid.SliceOfN(pieces, 1, 3).Draw(r, "pieces"))
		b := array.NewStringBuilder(memory.DefaultAllocator)
		var asTSV, asJSON string
		for _, parts := range rapid.SliceOfN(rapid.SliceOf(few), 1, 4).Draw(r, "values") {
			value := strings.Join(parts, "")
			b.Append(value)
			asTSV, asJSON = asTSV+tsv.Replace(value)+"\n", asJSON+`{"s":`+string(render.AppendJSONString(nil, value))+"}\n"
		}
		a := b.NewArray()
		require.Equal(r, asTSV, printed(t, render.TSV, []string{"s"}, a))
		require.Equal(r, asJSON, printed(t, render.JSONL, []string{"s"}, a))
	})
}

func TestNumbersAndTimesAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := array.NewInt64Builder(memory.DefaultAllocator)
		n := rapid.Int64().Draw(t, "n")
		numbers.Append(n)
		require.Equal(t, strconv.FormatInt(n, 10), render.Text(numbers.NewArray(), 0))

		days, nanos := rapid.Int32Range(-800_000, 3_000_000).Draw(t, "days"), rapid.Int64Range(0, 86_400e9-1).Draw(t, "nanos")
		times := array.NewMonthDayNanoIntervalBuilder(memory.DefaultAllocator)
		times.Append(arrow.MonthDayNanoInterval{Days: days, Nanoseconds: nanos})
		require.Equal(t, time.Unix(int64(days)*86_400, nanos).UTC().Format("2006-01-02 15:04:05.999999999"), render.Text(times.NewArray(), 0))
	})
}

func TestRowsCostNoAllocation(t *testing.T) {
	const rows = 5000
	many := func(value string) string { return "[" + strings.Repeat(value+",", rows-1) + value + "]" }
	columns := []arrow.Array{
		hive.Constant(hive.Type{Kind: hive.String}, "北\"京", rows),
		hive.Constant(hive.Type{Kind: hive.Timestamp}, "2023-06-07 01:02:03", rows),
		arrayOf(t, "decimal(9,2)", many(`"1.50"`)),
		arrayOf(t, "map<int,struct<a:double>>", many(`[{"key":7,"value":{"a":1e20}}]`)),
	}
	for _, format := range []render.Format{render.Table, render.TSV, render.JSONL} {
		w := render.NewWriter(io.Discard, format, []string{"a", "b", "c", "d"})
		require.Less(t, testing.AllocsPerRun(2, func() { require.NoError(t, w.Write(columns)) }), 20.0, format)
	}
}
