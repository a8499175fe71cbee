package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var escapedByHive = regexp.MustCompile(`[[:cntrl:]"#%'*/:=?\\{\[\]^]`)

func TestAwkwardNamesStayData(t *testing.T) {
	const (
		column = "w`'); drop table bystander; -- {x:string} ? \\"
		key    = "k'\" \\`"
		target = "t'; DROP TABLE bystander; -- {x:String} \\"
	)
	values := []string{"'); DROP TABLE bystander; --", `back\`, "../../up", "{x:String} ? $1 %s", "line\nend\x1b[2J", "北京 `\"", "a=b/c", `\N`}
	inHive := func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
	inJSON := func(value any) string {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return string(text)
	}
	escape := func(name string) string {
		return escapedByHive.ReplaceAllStringFunc(name, func(c string) string { return fmt.Sprintf("%%%02X", c) })
	}
	eachLog(t, "", func(t *testing.T, w *world) {
		w.query("CREATE TABLE bystander ENGINE Memory AS SELECT 1 AS n")
		w.Write("events.sql", fmt.Sprintf("CREATE TABLE %s (n int, %s string) PARTITIONED BY (%s string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','",
			inHive("../e'; --\\"), inHive(column), inHive(key)))
		table := "`" + strings.ReplaceAll(target, `\`, `\\`) + "`"
		w.Write("hivetail.yaml", fmt.Sprintf(`clickhouse: {url: %q}
%s
pipelines:
  p: {source: {ddl: events.sql, location: warehouse, settle: 300ms}, dedup: {key: [%[3]q]}, count: [%[3]q], id: {column: %q}, sink: {table: %q, order_by: [%[3]q]}}
`, w.clickhouse, w.servers, column, "i'd`", inHive(target)))
		write := func(n int) (want []string) {
			for _, value := range values {
				w.put(escape(key)+"="+escape(value)+"/a", fmt.Sprint(n, ",x"), "0,x")
				want = append(want, inJSON(map[string]any{"n": n, column: "x", key: value}))
			}
			return want
		}
		stored := func() (rows []string) {
			for line := range strings.Lines(w.query("SELECT * FROM " + table + " FORMAT JSONEachRow")) {
				var row map[string]any
				require.NoError(t, json.Unmarshal([]byte(line), &row))
				require.Contains(t, row, "i'd`")
				rows = append(rows, inJSON(map[string]any{"n": row["n"], column: row[column], key: row[key]}))
			}
			return rows
		}
		want := write(1)
		printed := []string{w.ok("check"), w.once(0)}
		require.ElementsMatch(t, want, stored())
		want = write(22)
		w.once(0)
		require.ElementsMatch(t, want, stored(), "after an overwrite")
		printed = append(printed, w.ok("verify", "p"), w.ok("status"), w.ok("dups", "p", "--columns", column))

		w.query("TRUNCATE " + table)
		printed = append(printed, w.Run(withConfig([]string{"verify", "p"})...).String(), w.ok("replay", "p"))
		require.ElementsMatch(t, want, stored(), "after a replay")
		require.Equal(t, "1", w.query("SELECT n FROM bystander"))
		require.Equal(t, -1, slices.IndexFunc(printed, func(text string) bool { return strings.Contains(text, "\x1b") }), "%q", printed)
	})
}
