package e2e

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/test/rig"
)

const strictTable = "CREATE TABLE t (dt String, n UInt8, word String, id UInt64) ENGINE MergeTree ORDER BY dt"

func TestRejectedRowsTakeNoIDAndCanBeSentInOnce(t *testing.T) {
	eachLog(t, "dedup: {}, id: {column: id}", func(t *testing.T, w *world) {
		w.query(strictTable)
		w.put("dt=1/a", "1,a", `2,\N`, "3,c", "300,d")
		require.Equal(t, "p: 4 rows read, 2 loaded, 0 duplicates, 2 rejected", w.once(3))
		require.Equal(t, "1\t1\n3\t2", w.query("SELECT n, id FROM t ORDER BY n"))
		listed := strings.Split(w.ok("rejects", "p", "--format", "jsonl"), "\n")
		require.Contains(t, listed[0], `/dt=1/a","row":2,"column":"word"`)
		require.Contains(t, listed[1], `"row":4,"column":"n"`)

		w.query("ALTER TABLE t MODIFY COLUMN n UInt16")
		require.Contains(t, w.ok("rejects", "p", "--retry"), "1 row rejected earlier was sent in")
		require.NotContains(t, w.ok("rejects", "p", "--retry"), "sent in")
		require.Equal(t, "1:1:a 1:300:d 1:3:c", w.rows())
		require.Equal(t, 1, strings.Count(w.ok("rejects", "p", "1"), "\n"))

		service := w.start("run")
		rig.Await(t, true, func() bool { return strings.Contains(service.Log(), "started") })
		w.put("dt=1/b", "4,e")
		w.awaitRows("1:1:a 1:300:d 1:3:c 1:4:e")
		w.query("ALTER TABLE t MODIFY COLUMN word Nullable(String)")
		require.Contains(t, w.ok("rejects", "p", "--retry"), "asked ingest")
		w.awaitRows("1:1:a 1:2:NULL 1:300:d 1:3:c 1:4:e")
		require.Equal(t, "gapless\t5", w.ids())
		require.Empty(t, w.ok("rejects", "p"))
	})
}

func TestTheSummaryCountsWhatDidNotArriveAsWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.query(strings.Replace(strictTable, ", id UInt64", "", 1))
	w.sink = "nulls: default, out_of_range: clamp"
	w.configure("clean: {fields: 2}")
	w.put("dt=1/a", "x,a", "300,b", "no second field")
	require.Equal(t, `p: 3 rows read, 2 loaded, 0 duplicates, 1 rejected
  1 of the rejected rows were dropped by a clean rule
  column n: 1 NULL loaded as the default
  column n: 1 clamped to fit
  column n: 1 read as NULL because the text does not parse`, w.once(0))
	require.Equal(t, "1:0:a 1:255:b", w.rows())
}

func TestARowTooLargeForARecordIsRejected(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	var huge strings.Builder
	for huge.Len() < 2<<20 {
		huge.WriteString(rand.Text())
	}
	w.put("dt=1/a", "1,a", "2,"+huge.String(), "3,c")
	result := w.Expect(3, "load", "events.sql", "--location", "warehouse", "--clickhouse", w.db.URL(), "--into", "t", "--rejects", "rejects.jsonl")
	oneLine(t, result, "row 2 of", "a record holds")
	require.Equal(t, "1:1:a 1:3:c", w.rows())
	kept, err := os.ReadFile(w.Path("rejects.jsonl"))
	require.NoError(t, err)
	require.Contains(t, string(kept), `"row":2`)
}

func TestAFileWithAnotherDelimiterHoldsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Write("events.sql", strings.Replace(eventsDDL, "','", `'\t'`, 1))
	w.put("dt=1/a", "1,a", "2,b", "3,c")
	w.put("dt=2/a", "4\td")
	require.Contains(t, w.once(4), `partition dt=1 is held: `+w.Path("warehouse/dt=1/a")+` seems to be delimited by ","`)
	require.Equal(t, "2:4:d", w.rows())
	require.Contains(t, w.expect(4, "status").Stdout, `delimited by ","`)

	w.put("dt=1/a", "1\ta")
	w.once(0)
	require.Equal(t, "1:1:a 2:4:d", w.rows())
	w.ok("status")
}

func TestADamagedFileHoldsItsPartition(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.put("dt=1/a", "1,a")
	w.put("dt=1/b.gz", "this is no gzip stream")
	w.age("dt=1/b.gz")
	require.Contains(t, w.once(4), "dt=1/b.gz")
	w.remove("dt=1/b.gz")
	w.once(0)
	require.Equal(t, "1:1:a", w.rows())
}
