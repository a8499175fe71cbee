package text

import (
	"testing"

	"github.com/hivetail/hivetail/pkg/hive"
)

func TestOpenCSVSerdeWithItsQuirks(t *testing.T) {
	const columns = "a string, b string"
	requireRows(t, newTable(t, hive.OpenCSVSerDe, columns),
		"a,b,c", `"a","b"`,
		"a", `"a",null`,
		"", "null,null",
		",", `"",""`,
		`"",""`, `"",""`,
		`"a,北","b ""c"""`, `"a,北","b \"c\""`,
		`\N,"\"\\"`, `"N","\"\\"`,
		`one,  "b"`, `"one","b"`,
		`one,b"c"d`, `"one","b\"c\"d"`,
		`a,"open`, `"a",null`)
	requireRows(t, newTable(t, hive.OpenCSVSerDe, columns, "separatorChar", "，", "quoteChar", "'", "escapeChar", "~"),
		`'a，~''，"b\"`, `"a，'","\"b\\\""`,
		"甲，乙", `"甲","乙"`)
	requireRows(t, newTable(t, hive.OpenCSVSerDe, columns, "escapeChar", `"`), `"a""b",c\d`, `"a\"b","cd"`)
}
