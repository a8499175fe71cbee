package target_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestAnInsertHeldUpOnItsWayLandsNothing(t *testing.T) {
	db := testenv.ClickHouse(t)
	proxy := testenv.Proxy(t, db.Server.HTTPAddr)
	g := target.Generation{Partition: "dt=a", Token: "g"}
	former := fence(t, prepare(t, "http://"+proxy.Addr()+"/"+db.Name), "i")
	require.NoError(t, insert(t, former, nil, sequence(t, g, 1, 10, false)))

	proxy.Stall()
	rows := sequence(t, g, 11, 10, false)
	in, err := former.Insert(t.Context(), nil, rows)
	require.NoError(t, err)
	require.NoError(t, in.Write(rows))
	require.NoError(t, in.End())
	require.NoError(t, insert(t, fence(t, prepare(t, db.URL()), "i"), nil, rows, sequence(t, g, 21, 1000, false)))
	proxy.Resume()
	_, err = in.Wait()
	require.ErrorIs(t, err, target.ErrFenced)
	require.Equal(t, "1020\t1020", db.Query(t, "SELECT count(), uniqExact(version) FROM t"))
}

func TestAFenceOutwaitsAnInsertThatHasBegun(t *testing.T) {
	db := testenv.ClickHouse(t)
	// With no room to hold rows back, they are sent at once.
	prepared, g := prepare(t, db.URL(), allowing(1)), target.Generation{Partition: "dt=a", Token: "g"}
	rows := sequence(t, g, 1, record.MaxRows, false)
	in, err := fence(t, prepared, "i").Insert(t.Context(), nil, rows)
	require.NoError(t, err)
	defer in.Abort()
	require.NoError(t, in.Write(rows))
	require.NoError(t, in.Write(rows))
	const running = "SELECT count() FROM system.processes WHERE query_id LIKE 'hivetail-%'"
	await(t, func() bool { return db.Query(t, running+" AND read_rows > 1000") == "1" })

	var next errgroup.Group
	next.Go(func() error { _, err := prepared.Fence(t.Context(), "i", 0); return err })
	await(t, func() bool { return db.Query(t, running+" AND NOT is_cancelled") == "0" })
	if err = in.End(); err == nil {
		_, err = in.Wait()
	}
	require.Error(t, err)
	require.NoError(t, next.Wait())
	require.Equal(t, "0", db.Query(t, running))
	require.Equal(t, "0", db.Query(t, "SELECT count() FROM t"))
}

func TestFencesAreForOneShardOfOneDeployment(t *testing.T) {
	db := testenv.ClickHouse(t)
	prepared := prepare(t, db.URL())
	w := fence(t, prepared, "i")
	fence(t, prepared, "other")
	_, err := prepared.Fence(t.Context(), "i", 1)
	require.NoError(t, err)
	require.NoError(t, insert(t, w, nil, sequence(t, target.Generation{Partition: "dt=a", Token: "g"}, 1, 1, false)))
}

func TestAFencedWriterRemovesNothing(t *testing.T) {
	db := testenv.ClickHouse(t)
	prepared := prepare(t, db.URL())
	old, fresh := target.Generation{Partition: "dt=a", Token: "old"}, target.Generation{Partition: "dt=a", Token: "new"}
	w := fence(t, prepared, "i")
	require.NoError(t, insert(t, w, nil, sequence(t, old, 1, 10, false)))
	require.NoError(t, insert(t, w, &fresh, sequence(t, fresh, 11, 5, false)))
	fence(t, prepared, "i")

	// Each of these is what a writer does next if it was paused after all its own checks.
	require.ErrorIs(t, w.SwapNow(t.Context(), fresh, old, db.Query(t, "SELECT any(_partition_id) FROM t"), false), target.ErrFenced)
	require.ErrorIs(t, w.SwapNow(t.Context(), fresh, old, db.Query(t, "SELECT any(_partition_id) FROM t"), true), target.ErrFenced)
	require.ErrorIs(t, w.DeleteNow(t.Context(), old), target.ErrFenced)
	require.ErrorIs(t, w.Seal(t.Context(), []target.Seal{{Generation: old, Shards: 1}}), target.ErrFenced)
	require.Equal(t, "55", db.Query(t, "SELECT sum(version) FROM t"))
}
