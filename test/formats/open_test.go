package formats

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// The rows of the sample as dt:n:word. See liveALife for the files that they come from.
const rowsV1 = "1:1:a 1:2:北京 1:3:a 2:4:b 2:5:b 2:6:NULL 2:7: 2:8:c 2:9:c 2:10:c 2:11:c 2:12:c 2:13:c"

func (w *world) list(expression string) string {
	return w.db.Query(w.t, "SELECT arrayStringConcat(groupArray(x), ' ') FROM (SELECT "+expression+" AS x FROM t ORDER BY n)")
}

func (w *world) rows() string {
	return w.list("concat(dt, ':', toString(n), ':', ifNull(word, 'NULL'))")
}

// status ignores the verdict, which depends on the sample's age.
func (w *world) status() string {
	return w.Run("status", "--format", "jsonl", "-c", "hivetail.yaml").Stdout
}

func (w *world) checkTalliesV1() {
	require.Equal(w.t, `{"column":"word","value":"a","count":3}
{"column":"word","value":"b","count":3}
{"column":"word","value":"c","count":6}
{"column":"n","value":1,"count":2}
{"column":"n","value":4,"count":2}
`, w.run(0, "dups", "p", "--columns", "word,n", "--format", "jsonl"))
	require.Equal(w.t, `{"word":null,"values":[6]}
{"word":"","values":[7]}
{"word":"a","values":[1,1,3]}
{"word":"b","values":[4,4,5]}
{"word":"c","values":[8,9,10,11,12,13]}
{"word":"北京","values":[2]}
`, w.run(0, "collect", "p", "--by", "word", "--column", "n", "--as", "list", "--format", "jsonl"))
}

func TestVersion1OpensWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.restore(w.load("v1"))

	status := w.status()
	for _, part := range []string{
		`"paused":false`, `"committed_offset":18,"end_offset":18`, `"committed_offset":14,"end_offset":14`,
		`"state":"loaded","rows":{"read":5,"loaded":3,"duplicate":1,"rejected":1}`,
		`"state":"loaded","rows":{"read":11,"loaded":10,"duplicate":1,"rejected":0}`,
	} {
		require.Contains(t, status, part)
	}
	w.checkTalliesV1()
	require.Contains(t, w.run(0, "rejects", "p", "--format", "jsonl"), `/dt=1/b","row":3,"column":"n","reason":"300 does not fit UInt8`)

	// The first load of dt=2 took the IDs 4 to 13.
	const ids = "1 2 3 14 15 16 17 18 19 20 21 22 23"
	w.run(0, "replay", "p")
	require.Equal(t, rowsV1, w.rows())
	require.Equal(t, ids, w.list("toString(id)"))

	w.Write("warehouse/dt=3/a", "14,d\n14,d\n")
	w.run(0, "run", "--once")
	require.Equal(t, rowsV1+" 3:14:d", w.rows())
	// NATS is new, so it may leave a gap.
	require.Equal(t, "14", w.db.Query(t, "SELECT n FROM t WHERE id > 23"))
}

// An upgrade may come while dedup has yet to read what ingest has written.
func TestRawOfVersion1IsWorkedThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.load("v1")
	for _, kind := range []string{"begin", "data", "known", "seal", "expire"} {
		require.Contains(t, fmt.Sprint(s.Topics[prefix+"raw"]), "[hivetail.kind "+kind+"]")
	}
	for _, name := range []string{"state", "rows", "ledger", "positions"} {
		clear(s.Topics[prefix+name].Partitions)
	}
	w.restore(s)
	w.nats = fmt.Sprintf("nats: {url: %q}", testenv.NATS(t).URL())
	w.configure("")
	for _, service := range []string{"idgen", "dedup", "sink"} {
		w.Start(service, "-c", "hivetail.yaml")
	}
	// The first load of dt=2 has the same rows as the second, but other IDs.
	rig.Await(t, rowsV1+" 23", func() string { return w.rows() + " " + w.db.Query(t, "SELECT max(id) FROM t") })
	require.Equal(t, "13", w.db.Query(t, "SELECT uniqExact(id) FROM t"))
	w.checkTalliesV1()
}
