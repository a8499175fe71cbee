package ingest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/record"
)

func (b *bench) askForRetry(id string) {
	for _, p := range b.partitions {
		request := control.Request{Task: control.Task{Action: control.Retry, Partition: p.Name}, ID: id}
		require.NoError(b.t, b.Log.Put(b.t.Context(), request.Record(b.Topics.Control)))
	}
	require.NoError(b.t, b.Control.Refresh(b.t.Context()))
}

func TestRetriesOfManyPartitionsShareOnePlanAndSendEachRowOnce(t *testing.T) {
	const partitions = 5
	b := newBench(t, "")
	for i := range partitions {
		b.put(fmt.Sprintf("dt=%d/a", i), "1\n300\n")
	}
	b.until(func() bool { return len(b.records()) == 3*partitions })
	b.typeOfN = "UInt16"
	for _, id := range []string{"first", "second"} {
		b.askForRetry(id)
		b.prepares = 0
		b.until(func() bool { return b.stored().Retried == id })
		b.step()
		require.Equal(t, 1, b.prepares)
		require.Len(t, b.records(), 4*partitions)
		require.EqualValues(t, partitions, b.Report().Retried)
	}
}

func TestARetryInAnExpiredPartitionDoesNotStayOpen(t *testing.T) {
	b := newBench(t, "dedup: {expire_after: 1ms}")
	b.put("dt=1/a", "1\n300\n")
	b.until(func() bool { return b.stored().Expired })
	b.askForRetry("request")
	b.until(func() bool { return b.stored().Retried == "request" })
	require.Equal(t, []record.Kind{record.Begin, record.Data, record.Seal, record.Expire}, b.records())
}
