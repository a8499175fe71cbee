package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/test/rig"
)

func TestReplayRestoresWhatVerifyFindsMissing(t *testing.T) {
	eachLog(t, "dedup: {}, id: {column: id}, shards: 2", func(t *testing.T, w *world) {
		w.put("dt=1/a", "0,replaced")
		w.put("dt=2/a", "4,d", "5,e")
		w.once(0)
		w.put("dt=1/a", "1,a", "2,b", "2,b", "3,c")
		service := w.start("run")
		const all = "1:1:a 1:2:b 1:3:c 2:4:d 2:5:e"
		w.awaitRows(all)
		rig.Await(t, 5, func() int64 { return w.status().Rows.Loaded })
		const withIDs = "SELECT dt, n, id FROM %s ORDER BY id"
		before := w.query(fmt.Sprintf(withIDs, "t"))

		for _, c := range []struct {
			removal, found string
			sent           int
		}{
			{"DELETE FROM t WHERE n = 2", "partition dt=1: DIFFERENT, 1 row missing: 3 in Hive, 2 in ClickHouse", 1},
			{"ALTER TABLE t DROP PARTITION '2'", "partition dt=2: DIFFERENT, 2 rows missing", 2},
			{"TRUNCATE t", "partition dt=1: DIFFERENT, 3 rows missing", 5},
		} {
			w.query(c.removal)
			require.Contains(t, w.expect(4, "verify", "p").Stdout, c.found)
			require.Contains(t, w.ok("replay", "p", "--dry-run", "--format", "jsonl"), fmt.Sprintf(`"sent":%d`, c.sent))
			require.Contains(t, w.ok("replay", "p", "--format", "jsonl"), fmt.Sprintf(`"sent":%d`, c.sent))
			require.Contains(t, w.ok("replay", "p"), "0 rows sent, 5 already there")
			require.Equal(t, before, w.query(fmt.Sprintf(withIDs, "t")))
		}
		w.ok("verify", "p")
		w.query("ALTER TABLE t UPDATE word = 'x' WHERE n = 4 SETTINGS mutations_sync = 1")
		require.Contains(t, w.expect(4, "verify", "p", "2").Stdout, "the checksums do not match")
		service.Stop()

		// By the offsets that status shows, into another table.
		for _, offsets := range w.status().Partitions[1].Offsets {
			w.ok("replay", "p", "--into", "copy", "--shard", fmt.Sprint(offsets.Shard),
				"--first-offset", fmt.Sprint(offsets.First), "--last-offset", fmt.Sprint(offsets.Last))
		}
		require.Equal(t, "1\n2\n3", w.query("SELECT n FROM copy ORDER BY n"))
		w.ok("replay", "p", "dt=2", "--into", "copy")
		require.Equal(t, before, w.query(fmt.Sprintf(withIDs, "copy")))

		oneLine(t, w.expect(2, "replay", "p", "--shard", "0", "--first-offset", "99999"), "99999 is past the end", "next record will have offset")
		oneLine(t, w.expect(2, "replay", "p", "dt=7"), "dt=1, dt=2")
	})
}
