package target_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestReplicasThatDoNotCopyEachOtherAreRefused(t *testing.T) {
	t.Parallel()
	db := testenv.OwnClickHouse(t)
	oneShard := strings.Replace(devstack.Shards("twins", db.Server, db.Server), "</shard><shard>", "", 1)
	db.Server.Options.Config = oneShard + "<macros><cluster>twins</cluster></macros>"
	require.NoError(t, db.Server.Restart(t.Context()))
	db.Query(t, "CREATE TABLE part (version Int64, dt String) ENGINE = MergeTree ORDER BY version")
	for _, cluster := range []string{"twins", "{cluster}"} {
		db.Query(t, "CREATE OR REPLACE TABLE t AS part ENGINE = Distributed('"+cluster+"', currentDatabase(), part)")
		_, err := target.Prepare(t.Context(), options(t, db.URL()))
		require.True(t, fault.IsUsage(err), err)
		require.ErrorContains(t, err, "give its shards ReplicatedMergeTree tables")
	}
}
