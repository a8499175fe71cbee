package target_test

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
	"github.com/hivetail/hivetail/pkg/target"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type option func(*target.Options)

func numbered(o *target.Options) { o.Pipeline.ID = &config.ID{Column: "id"} }

// options load a Hive table with the column version and the key dt into t. The column has the name
// of one in the control table.
func options(t *testing.T, url string, adjust ...option) target.Options {
	t.Helper()
	client, err := clickhouse.Open(config.ClickHouse{URL: url})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	o := target.Options{Client: client, Pipeline: config.NewPipeline("p"), Location: "hdfs://nn/events", Table: &hive.Table{
		Database: "hive", Name: "events",
		Columns:       []hive.Column{{Name: "version", Type: hive.Type{Kind: hive.BigInt}}},
		PartitionKeys: []hive.Column{{Name: "dt", Type: hive.Type{Kind: hive.String}}},
	}}
	o.Pipeline.Sink.Table = "t"
	for _, f := range adjust {
		f(&o)
	}
	return o
}

func prepare(t *testing.T, url string, adjust ...option) *target.Target {
	t.Helper()
	prepared, err := target.Prepare(t.Context(), options(t, url, adjust...))
	require.NoError(t, err)
	return prepared
}

func fence(t *testing.T, prepared *target.Target, incarnation string) *target.Writer {
	t.Helper()
	w, err := prepared.Fence(t.Context(), incarnation, 0)
	require.NoError(t, err)
	return w
}

func rowsOf(t *testing.T, g target.Generation, offset int64, body record.Body) *target.Rows {
	t.Helper()
	rows, err := target.RowsOf(log.Record{Offset: offset, Value: body.Bytes()}, g)
	require.NoError(t, err)
	return rows
}

// sequence is a record at offset first whose rows have the numbers from first on, in the columns
// version and, if asked, id.
func sequence(t *testing.T, g target.Generation, first, count int, withID bool) *target.Rows {
	t.Helper()
	buffer, values := column.NewValues[int64](count)
	for i := range values {
		values[i] = int64(first + i)
	}
	numbers := column.New(arrow.PrimitiveTypes.Int64, count, buffer)
	body := record.Body{record.Pack("version", numbers), record.Pack("dt", hive.Constant(hive.Type{Kind: hive.String}, g.Partition[len("dt="):], count))}
	if withID {
		body = append(body, record.Pack("id", numbers))
	}
	return rowsOf(t, g, int64(first), body)
}

func insert(t *testing.T, w *target.Writer, stage *target.Generation, all ...*target.Rows) error {
	t.Helper()
	in, err := w.Insert(t.Context(), stage, all[0])
	if err != nil {
		return err
	}
	defer in.Abort()
	for _, rows := range all {
		if err := in.Write(rows); err != nil {
			return err
		}
	}
	if err := in.End(); err != nil {
		return err
	}
	_, err = in.Wait()
	return err
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting")
	}
}
