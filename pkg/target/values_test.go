package target_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestValuesArriveUnchanged(t *testing.T) {
	t.Parallel()
	numbers, text := arrow.PrimitiveTypes, arrow.BinaryTypes.String
	instant := func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"} }
	// Each case has four values, of which the second is marked as a duplicate.
	cases := []struct {
		from             arrow.DataType
		values, to, want string
	}{
		{numbers.Int64, `[1,2,3,4]`, "Int64", "1 3 4"},
		{arrow.FixedWidthTypes.Boolean, `[true,true,false,null]`, "Nullable(Bool)", `true false \N`},
		{arrow.FixedWidthTypes.Boolean, `[true,true,false,true]`, "UInt8", "1 0 1"},
		{numbers.Int8, `[-128,0,null,127]`, "Nullable(Int64)", `-128 \N 127`},
		{numbers.Int16, `[-32768,0,0,32767]`, "Int128", "-32768 0 32767"},
		{numbers.Int32, `[0,0,255,1]`, "UInt8", "0 255 1"},
		{numbers.Uint64, `["18446744073709551615",0,0,1]`, "Nullable(UInt64)", "18446744073709551615 0 1"},
		{numbers.Float32, `[0.5,0,"NaN","-Inf"]`, "Float64", "0.5 nan -inf"},
		{numbers.Float64, `[4.35,0,null,1e300]`, "Nullable(Float64)", `4.35 \N 1e300`},
		{&arrow.Decimal128Type{Precision: 16, Scale: 2}, `["4.35","0",null,"-9999999.99"]`, "Nullable(Decimal(9, 2))", `4.35 \N -9999999.99`},
		{&arrow.Decimal128Type{Precision: 38, Scale: 0}, `["1","0","-1","` + strings.Repeat("9", 38) + `"]`, "Decimal(50, 4)", "1 -1 " + strings.Repeat("9", 38)},
		{arrow.FixedWidthTypes.Date32, `[0,0,65535,null]`, "Nullable(Date)", `1970-01-01 2149-06-06 \N`},
		{arrow.FixedWidthTypes.Date32, `["1900-01-01",0,"1960-02-29","2299-12-31"]`, "Date32", "1900-01-01 1960-02-29 2299-12-31"},
		{instant(arrow.Second), `[0,0,1741541400,4294967295]`, "DateTime('Asia/Shanghai')", "1970-01-01 08:00:00 2025-03-10 01:30:00 2106-02-07 14:28:15"},
		{instant(arrow.Millisecond), `[-10,0,250,null]`, "Nullable(DateTime64(2, 'UTC'))", `1969-12-31 23:59:59.99 1970-01-01 00:00:00.25 \N`},
		{instant(arrow.Microsecond), `[253402300799999999,0,0,1]`, "DateTime64(6, 'UTC')", "9999-12-31 23:59:59.999999 1970-01-01 00:00:00.000000 1970-01-01 00:00:00.000001"},
		{instant(arrow.Nanosecond), `[1,0,null,null]`, "Nullable(DateTime64(9, 'UTC'))", `1970-01-01 00:00:00.000000001 \N \N`},
		{text, `["北京","x","",null]`, "LowCardinality(Nullable(String))", `北京  \N`},
		{arrow.BinaryTypes.Binary, `["AA==","","","YQ=="]`, "String", `\0  a`},
		{column.DictionaryType, `["a","b","",null]`, "Nullable(String)", `a  \N`},
		{column.DictionaryType, `["a","b","c","a"]`, "LowCardinality(String)", "a c a"},
		{column.DictionaryType, `["a",null,null,""]`, "LowCardinality(Nullable(String))", `a \N `},
		{column.DictionaryType, `["a","b","","a"]`, "LowCardinality(Nullable(String))", "a  a"},
		{arrow.ListOf(text), `[["a",null],[],[],["b"]]`, "Array(Nullable(String))", "['a',NULL] [] ['b']"},
		{arrow.ListOf(arrow.ListOf(numbers.Int8)), `[[[1],[]],[[9]],[],[[2,3]]]`, "Array(Array(Int64))", "[[1],[]] [] [[2,3]]"},
		{arrow.ListOf(text), `[[],["x"],[],[]]`, "Array(LowCardinality(String))", "[] [] []"},
		{arrow.MapOf(text, numbers.Int8), `[[{"key":"a","value":null}],[],[],[{"key":"b","value":2}]]`, "Map(String, Nullable(Int16))", "{'a':NULL} {} {'b':2}"},
		{
			arrow.StructOf(arrow.Field{Name: "x", Type: text}, arrow.Field{Name: "y", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}),
			`[{"x":"a","y":true},{"x":"b"},{"x":"c"},{"x":"d","y":false}]`, "Tuple(x String, y Nullable(Bool))", "('a',true) ('c',NULL) ('d',false)",
		},
		// Rows that were checked against Int128 wait, and the column has been widened.
		{&arrow.FixedSizeBinaryType{ByteWidth: 16}, `["/////////////////////w==",null,null,"AQAAAAAAAAAAAAAAAAAAAA=="]`, "Nullable(Int256)", `-1 \N 1`},
	}
	db := testenv.ClickHouse(t)
	var definitions, names []string
	var body record.Body
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		if i == 0 {
			name = "version"
		}
		names, definitions = append(names, name), append(definitions, name+" "+c.to)
		if c.from == column.DictionaryType {
			body = append(body, record.Pack(name, column.Distinct(columntest.FromJSON(t, text, c.values))))
		} else {
			body = append(body, record.Pack(name, columntest.FromJSON(t, c.from, c.values)))
		}
	}
	body = append(body, record.Pack(record.KeepColumn, columntest.FromJSON(t, arrow.FixedWidthTypes.Boolean, `[true,false,true,true]`)))
	db.Query(t, "CREATE TABLE t ("+strings.Join(definitions, ", ")+") ENGINE = MergeTree ORDER BY version")
	prepared := prepare(t, db.URL())
	// With three copies, a dictionary's entries repeat enough for it to be sent as one.
	const copies = 3
	var all []*target.Rows
	for offset := range int64(copies) {
		all = append(all, rowsOf(t, target.Generation{Partition: "dt=a", Token: "g"}, 1+offset, body))
	}
	require.NoError(t, insert(t, fence(t, prepared, "i"), nil, all...))

	got := make([][]string, len(cases))
	for line := range strings.SplitSeq(db.Query(t, "SELECT DISTINCT * FROM t ORDER BY version"), "\n") {
		for i, value := range strings.Split(line, "\t") {
			got[i] = append(got[i], value)
		}
	}
	for i, c := range cases {
		require.Equal(t, c.want, strings.Join(got[i], " "), c.to)
	}

	comparison, err := prepared.Compare(t.Context(), names)
	require.NoError(t, err)
	for range copies {
		require.NoError(t, comparison.Add(t.Context(), "dt=a", body))
	}
	source, err := comparison.Source(t.Context())
	require.NoError(t, err)
	table, err := comparison.Table(t.Context())
	require.NoError(t, err)
	require.Equal(t, source, table)
}

// Each word is in three records, the last of which is plain, so that an insert's dictionary is worth sending.
func TestDictionariesOfEverySizeArrive(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	db.Query(t, "CREATE TABLE t (version Int64, word Nullable(String)) ENGINE = MergeTree ORDER BY version")
	w := fence(t, prepare(t, db.URL()), "i")
	total := 0
	for i, size := range []int{254, 255, 256, 257, 258, record.MaxRows - 2, record.MaxRows} {
		words := []string{"null"}
		for n := 1; n < size; n++ {
			words = append(words, fmt.Sprintf(`"%d"`, n))
		}
		plain := columntest.FromJSON(t, arrow.BinaryTypes.String, "["+strings.Join(words, ",")+"]")
		var all []*target.Rows
		for j, form := range []arrow.Array{column.Distinct(plain), column.Distinct(plain), plain} {
			all, total = append(all, rowsOf(t, target.Generation{Token: "g"}, int64(3*i+j+1), record.Body{record.Pack("word", form)})), total+size
		}
		require.NoError(t, insert(t, w, nil, all...))
	}
	require.Equal(t, fmt.Sprint(total), db.Query(t, "SELECT countIf(ifNull(word, '0') = toString(_hivetail_row % 262144)) FROM t"))
}

// A block starts with its number of columns, right after the statement's text.
func TestABlockMayStartLikeSQL(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	var definitions []string
	var body record.Body
	for i := range 60 {
		definitions = append(definitions, fmt.Sprintf("c%d Int8", i))
		body = append(body, record.Pack(fmt.Sprint("c", i), columntest.FromJSON(t, arrow.PrimitiveTypes.Int8, `[1]`)))
	}
	db.Query(t, "CREATE TABLE t (version Int64, "+strings.Join(definitions, ", ")+") ENGINE = MergeTree ORDER BY version")
	w := fence(t, prepare(t, db.URL()), "i")
	const starts = "\t\n\r #'(;"
	for i, first := range starts {
		require.NoError(t, insert(t, w, nil, rowsOf(t, target.Generation{Token: "g"}, int64(i+1), body[:first-2])), "%q", first)
	}
	require.Equal(t, fmt.Sprint(len(starts)), db.Query(t, "SELECT sum(c0) FROM t"))
}
