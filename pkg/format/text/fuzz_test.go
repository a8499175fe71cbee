package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// FuzzText requires well-formed columns from any file, and the same rows however it is cut.
func FuzzText(f *testing.F) {
	const scalars = "s string, n int, b bigint, d double, m decimal(20,4), t timestamp, day date, c char(3), x binary, ok boolean"
	const nested = "a array<array<string>>, m map<string,struct<n:tinyint,v:varchar(2)>>, k map<float,timestamp with local time zone>"
	cleaning := lazyTable(f, scalars, "field.delim", "\t", "serialization.encoding", "GBK")
	cleaning.Clean = format.LineRules{CollapseWhitespace: true, Fields: 2}
	tables := []table{
		lazyTable(f, scalars),
		lazyTable(f, scalars, "timestamp.formats", "millis,iso8601,rfc1123,d/M/yy h a", headerProperty, "1", footerProperty, "1"),
		lazyTable(f, nested+", u uniontype<int,array<int>>"),
		lazyTable(f, nested+", s string", "escape.delim", `\`, "serialization.null.format", "", "serialization.last.column.takes.rest", "true"),
		cleaning,
		newTable(f, hive.OpenCSVSerDe, "a string, b string, c string"),
		newTable(f, hive.JSONSerDe, scalars),
		newTable(f, hive.JSONSerDe, nested),
	}
	for which := range tables {
		for _, seed := range []string{
			"北京|-12|1234567890123|1.5e3|12.34567|2024-03-04 05:06:07.8|2024-03-04|abcd|aGk=|true\r\n\\N|x\n\n",
			"a\x03b\x02c|k\x031\x04v\x02k|1.5\x032024-03-04 05:06:07 UTC|1\x022\x033\n",
			"\"a,\"\"b\", \"c\",\\\"d\n",
			`{"s":{"a":[1.0,"\ud83d"]},"n":"1","b":1e3,"m":1.5,"c":"\u5317","t":"2024-03-04","ok":true}` + "\n",
			`{"a":[["x"],null],"m":{"k":{"n":1,"v":"abc"}},"k":{"1":"2024-03-04"}}` + "\n",
		} {
			f.Add(uint8(which), uint8(9), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which, size uint8, content string) {
		if size%4 == 0 && len(content) < 200 { // enough rows for a dictionary
			content = strings.Repeat(content, minDictionaryRows)
		}
		tb := tables[int(which)%len(tables)]
		whole, err := tb.tryRead(content)
		if err != nil {
			require.ErrorContains(t, err, tb.path)
			return
		}
		require.True(t, utf8.ValidString(strings.Join(whole.rows, " ")))
		require.Equal(t, whole.rows, tb.chunked(int(size)).read(t, content).rows)
	})
}
