package target_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/column/columntest"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

const (
	shuffledRecords, shuffledRows = 5, 200
	shuffledTable                 = "CREATE TABLE t (version Int64, `a word` String, note String) ENGINE = MergeTree ORDER BY "
	// countShuffled counts the rows whose values fit their place in the log.
	countShuffled = "WITH (intDiv(_hivetail_row, 262144) - 1) * 200 + _hivetail_row % 262144 AS n" +
		" SELECT countIf(version = n * 37 % 101 - 50 AND `a word` = toString(n % 13) AND note = repeat('x', n * 7 % 300)), uniqExact(n) FROM t"
)

func shuffled(t *testing.T) (all []*target.Rows) {
	for i := range shuffledRecords {
		var versions, words, notes []string
		for n := i * shuffledRows; n < (i+1)*shuffledRows; n++ {
			versions, words = append(versions, fmt.Sprint(n*37%101-50)), append(words, fmt.Sprintf(`"%d"`, n%13))
			notes = append(notes, `"`+strings.Repeat("x", n*7%300)+`"`)
		}
		of := func(kind arrow.DataType, values []string) arrow.Array {
			return columntest.FromJSON(t, kind, "["+strings.Join(values, ",")+"]")
		}
		all = append(all, rowsOf(t, target.Generation{Token: "g"}, int64(i+1), record.Body{
			record.Pack("version", of(arrow.PrimitiveTypes.Int64, versions)),
			record.Pack("a word", column.Distinct(of(arrow.BinaryTypes.String, words))),
			record.Pack("note", of(arrow.BinaryTypes.String, notes)),
		}))
	}
	return all
}

func allowing(bytes int64) option {
	return func(o *target.Options) { o.Allowance = target.NewAllowance(bytes) }
}

// Not parallel: it reads a counter of the whole server.
func TestRowsArriveInTheTablesOrder(t *testing.T) {
	db := testenv.ClickHouse(t)
	db.Query(t, shuffledTable+"(`a word`, version, note)")
	const unsorted = "SELECT sumIf(value, event = 'MergeTreeDataWriterBlocks') - sumIf(value, event = 'MergeTreeDataWriterBlocksAlreadySorted') FROM system.events"
	// There is room for one insert, so each must give back what it took.
	w := fence(t, prepare(t, db.URL(), allowing(400_000)), "i")
	all := shuffled(t)
	aborted, err := w.Insert(t.Context(), nil, all[0])
	require.NoError(t, err)
	for _, rows := range all {
		require.NoError(t, aborted.Write(rows))
	}
	aborted.Abort()

	before := db.Query(t, unsorted)
	require.NoError(t, insert(t, w, nil, all...))
	require.NoError(t, insert(t, w, nil, all...))
	require.Equal(t, before, db.Query(t, unsorted))
	require.Equal(t, "2000\t1000", db.Query(t, countShuffled))
}

func TestRowsStayWholeWhateverTheKeyAndTheMemory(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"tuple()", "note", "(version % 3, note)", "(`a word`, -version)"} {
		for _, allowance := range []int64{1, 150_000, 1 << 30} {
			t.Run(fmt.Sprint(key, allowance), func(t *testing.T) {
				db := testenv.ClickHouse(t)
				db.Query(t, shuffledTable+key)
				require.NoError(t, insert(t, fence(t, prepare(t, db.URL(), allowing(allowance)), "i"), nil, shuffled(t)...))
				require.Equal(t, "1000\t1000", db.Query(t, countShuffled))
			})
		}
	}
}

func TestABlockIsBoundedByItsSizeInTheServer(t *testing.T) {
	t.Parallel()
	db := testenv.ClickHouse(t)
	db.Query(t, shuffledTable+"version")
	// A record of a few kilobytes stands for 250 MB.
	rows := rowsOf(t, target.Generation{Token: "g"}, 1, record.Body{record.Pack("note", hive.Constant(hive.Type{Kind: hive.String}, strings.Repeat("x", 100_000), 2500))})
	in, err := fence(t, prepare(t, db.URL()), "i").Insert(t.Context(), nil, rows)
	require.NoError(t, err)
	defer in.Abort()
	for range 2 {
		require.True(t, in.HasRoom(rows))
		require.NoError(t, in.Write(rows))
	}
	require.False(t, in.HasRoom(rows))
}
