package columnar_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// export has ClickHouse write the result of a query in a format. settings are URL parameters.
func export(t testing.TB, ch *testenv.Database, kind, query, settings string) []byte {
	url := fmt.Sprintf("http://%s/?database=%s&%s", ch.Server.HTTPAddr, ch.Name, settings)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(query+" FORMAT "+kind))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Fatal(string(data))
	}
	return data
}

func TestFilesOfClickHouseGiveItsValues(t *testing.T) {
	const query = `SELECT
		toInt64(number) id,
		reinterpretAsInt64(bitShiftRight(cityHash64(number), intDiv(number, 300) % 64)) everywidth,
		toInt64(if(cityHash64(number) % 50 = 0, cityHash64(number) % 1000000000000, cityHash64(number) % 100)) - 40 outliers,
		toInt32(intDiv(number, 5) % 3) repeats,
		if(number % 3 = 0, NULL, number % 7 < 3)::Nullable(Bool) flag,
		if(number % 5 = 0, NULL, repeat('ab', cityHash64(number) % 30)) few,
		if(number % 100 > 0, NULL, repeat(hex(number), 200)) sparse,
		if(number < 9000, 'early', hex(sipHash128(number))) late,
		toDecimal128(reinterpretAsInt64(cityHash64(number)), 3) * 10 + toDecimal128('0.001', 3) amount,
		toDate32(toInt32(number) - 10000 + toDate32('1970-01-01')) day,
		toDateTime64('1969-12-31 00:00:00.123456789', 9, 'UTC') + toIntervalSecond(number * 7) at,
		arrayMap(i -> (toInt32(i), toString(number + i))::Tuple(a Int32, b String), range(if(number = 77, 5000, number % 4))) pairs,
		mapFromArrays(arrayMap(i -> toString(i), range(number % 15)), range(number % 15)::Array(Int32)) counts
		FROM numbers(20000)`
	o := ct.Table(t, "id:bigint,everywidth:bigint,outliers:bigint,repeats:int,flag:boolean,few:string,sparse:string,late:string,"+
		"amount:decimal(38,3),day:date,at:timestamp,pairs:array<struct<a:int,b:string>>,counts:map<string,int>")
	o.ChunkBytes = func() int { return 200_000 }
	ch := testenv.ClickHouse(t)
	text := export(t, ch, "JSONCompactEachRow", query, "output_format_json_quote_64bit_integers=0&output_format_json_quote_decimals=1")
	want := strings.Split(strings.ReplaceAll(strings.TrimSpace(string(text)), ", ", ","), "\n")
	for _, c := range [][2]string{
		{"ORC", "output_format_orc_compression_method=none"},
		{"ORC", "output_format_orc_compression_method=zstd&output_format_orc_dictionary_key_size_threshold=0.8"},
		{"Parquet", "output_format_parquet_compression_method=lz4&output_format_parquet_row_group_size=7000&max_block_size=7000"},
		{"Parquet", "output_format_parquet_compression_method=brotli&output_format_parquet_data_page_size=9000&output_format_parquet_max_dictionary_size=9000"},
	} {
		t.Run(c[0], func(t *testing.T) {
			data := export(t, ch, c[0], query, c[1])
			requireRows(t, want, ct.Rows(t, opener(c[0]), data, o))
			resumed := o
			resumed.From.Row = 19_000
			requireRows(t, want[19_000:], ct.Rows(t, opener(c[0]), data, resumed))
		})
	}
}

func TestChunksStaySmallWhenRowsSuddenlyGrow(t *testing.T) {
	const target = 100_000
	ch := testenv.ClickHouse(t)
	for value, typ := range map[string]string{
		"repeat('x', size)":                           "string",
		"if(size = 0, NULL, repeat('x', size))":       "string",
		"[tuple(repeat('x', size))::Tuple(a String)]": "array<struct<a:string>>",
		"range(intDiv(size, 4))::Array(Int32)":        "array<int>",
	} {
		query := "WITH if(number < 5000, 0, 20000) AS size SELECT " + value + " v FROM numbers(5200)"
		for _, c := range [][2]string{{"ORC", ""}, {"ORC", "output_format_orc_dictionary_key_size_threshold=1"}, {"Parquet", ""}} {
			o := ct.Table(t, "v:"+typ)
			o.ChunkBytes = func() int { return target }
			seen := 0
			require.NoError(t, ct.Scan(t, opener(c[0]), ct.Input(export(t, ch, c[0], query, c[1])), o, func(batch *format.Batch) bool {
				seen += batch.Rows
				large := min(seen-5000, batch.Rows)
				require.Less(t, large*20000, 12*target, "%s in %s", value, c)
				return true
			}))
			require.Equal(t, 5200, seen)
		}
	}
}

func TestValueLargerThanAnyBuffer(t *testing.T) {
	ch := testenv.ClickHouse(t)
	const query = "SELECT repeat('0123456789', if(number = 1, 900000, 1)) v FROM numbers(3)"
	short := hex.EncodeToString([]byte("0123456789"))
	want := []string{`["` + short + `"]`, `["` + strings.Repeat(short, 900000) + `"]`, `["` + short + `"]`}
	for _, kind := range []string{"ORC", "Parquet"} {
		data := export(t, ch, kind, query, "output_format_orc_string_as_string=0")
		requireRows(t, want, ct.Rows(t, opener(kind), data, ct.Table(t, "v:binary")))
	}
}

func TestReadsAreFewAndOnlyOfSelectedColumns(t *testing.T) {
	ch := testenv.ClickHouse(t)
	for _, kind := range []string{"ORC", "Parquet"} {
		data := export(t, ch, kind, "SELECT randomString(10) a, randomString(100) b, toInt64(rand()) c FROM numbers(100000)", "")
		var reads, size atomic.Int64
		in := ct.Input(data)
		in.ReaderAt = readerFunc(func(p []byte, offset int64) (int, error) {
			reads.Add(1)
			size.Add(int64(len(p)))
			return copy(p, data[offset:]), nil
		})
		require.NoError(t, ct.Scan(t, opener(kind), in, ct.Table(t, "a:binary,c:bigint"), func(*format.Batch) bool { return true }))
		require.LessOrEqual(t, reads.Load(), int64(3))
		require.Less(t, size.Load(), in.Size/5)
	}
}
