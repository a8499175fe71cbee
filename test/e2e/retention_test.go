package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// loadedThroughKafka has loaded one row. It returns the name of the rows topic too.
func loadedThroughKafka(t *testing.T) (w *world, admin *kadm.Client, topic string) {
	t.Helper()
	t.Parallel()
	w = newWorld(t, "")
	prefix, broker := fmt.Sprint("retention", time.Now().UnixNano()), testenv.Kafka(t).Brokers[0]
	w.servers = fmt.Sprintf("kafka: {brokers: [%q], topic_prefix: %s}", broker, prefix)
	w.configure("")
	w.put("dt=1/a", "1,a")
	w.age("dt=1/a")
	w.once(0)
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(broker))
	require.NoError(t, err)
	t.Cleanup(admin.Close)
	return w, admin, prefix + ".p.rows"
}

func TestIngestPausesBeforeRetentionCouldDropUnreadRecords(t *testing.T) {
	w, admin, topic := loadedThroughKafka(t)
	altered, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.bytes", Value: kadm.StringPtr("1000000")}}, topic)
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)

	w.put("dt=2/a", "2,b")
	ingest := w.start("ingest")
	rig.Await(t, 2, func() int64 { return w.status().Rows.Read })
	w.put("dt=3/a", "3,c")
	rig.Await(t, true, func() bool { return strings.Contains(ingest.Log(), "half the retention of topic "+topic) })
	rig.Await(t, int64(len("3,c\n")), func() int64 { return w.status().Stages[0].BacklogBytes })
	require.EqualValues(t, 2, w.status().Rows.Read)

	sink := w.start("sink")
	w.awaitRows("1:1:a 2:2:b 3:3:c")
	rig.Await(t, true, func() bool { return strings.Contains(ingest.Log(), "going on") })
	ingest.Stop()
	sink.Stop()
}

func TestReplayOutsideRetentionGivesTheRangeStillAvailable(t *testing.T) {
	w, admin, topic := loadedThroughKafka(t)
	end := func() int64 {
		offsets, err := admin.ListEndOffsets(t.Context(), topic)
		require.NoError(t, err)
		return offsets[topic][0].Offset
	}
	first := end()
	w.put("dt=2/a", "2,b")
	w.once(0)
	_, err := admin.DeleteRecords(t.Context(), kadm.Offsets{topic: {0: {Topic: topic, At: first}}})
	require.NoError(t, err)
	w.query("TRUNCATE t")

	available := fmt.Sprintf("the first offset still available is %d and the next to be written is %d", first, end())
	oneLine(t, w.expect(1, "replay", "p", "--first-offset", "0"), "offset 0 ", available)
	require.Empty(t, w.rows())
	oneLine(t, w.expect(1, "replay", "p"), `"dt=1"`, "reload", available)
	require.Equal(t, "2:2:b", w.rows())
	w.ok("reload", "p", "1")
	require.Equal(t, "1:1:a 2:2:b", w.rows())
}
