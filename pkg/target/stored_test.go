package target_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

// The sample is what two loads left: three rows, and then two that replaced them.
func TestFormat1StillOpens(t *testing.T) {
	t.Parallel()
	db := testenv.OwnClickHouse(t)
	sample, err := os.ReadFile("testdata/format1.sql")
	require.NoError(t, err)
	for statement := range strings.Lines(string(sample)) {
		db.Query(t, statement)
	}
	report, err := target.Check(t.Context(), options(t, db.URL(), numbered))
	require.NoError(t, err)
	require.Empty(t, report.Statements)

	prepared := prepare(t, db.URL(), numbered)
	require.NoError(t, prepared.ClaimLoad(t.Context(), target.Claimant{Incarnation: "i"}, []string{"dt=a"}, func(ctx context.Context) error {
		return prepared.DiscardUnsealed(ctx)
	}))
	history, err := prepared.History(t.Context())
	require.NoError(t, err)
	require.True(t, history["dt=a"].Exact())
	require.EqualValues(t, 2, history["dt=a"].Rows)
	require.EqualValues(t, len("7\n8\n"), history["dt=a"].Files[0].Size)

	db.Query(t, "TRUNCATE TABLE t")
	highest, err := prepared.HighestID(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 5, highest)

	db.Query(t, "ALTER TABLE _hivetail_control MODIFY COMMENT 'hivetail control table, format 2'")
	_, err = target.Prepare(t.Context(), options(t, db.URL()))
	require.ErrorContains(t, err, "format 2")
}
