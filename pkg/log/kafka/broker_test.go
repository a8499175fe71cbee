package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestABrokerWithoutTopicIDsIsRefused(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t, kfake.MaxVersions(kversion.V2_7_0())).Brokers, Options{})
	err := l.Ensure(t.Context(), log.Topic{Name: "old.rows", Shards: 1})
	require.True(t, fault.IsUsage(err), err)
	require.ErrorContains(t, err, "Kafka 2.8 or later")
}

func TestAnExpiredTransactionalIDCostsOneTransaction(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	l := open(t, cluster.Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	o := take(t, l, "group", topic)
	logtest.Commit(t, o, 1)

	cluster.Fake.ControlKey(kmsg.AddOffsetsToTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.AddOffsetsToTxnResponse{Version: request.GetVersion(), ErrorCode: kerr.InvalidProducerIDMapping.Code}, nil, true
	})
	require.NoError(t, o.Append(t.Context(), text(topic, "lost")))
	require.ErrorIs(t, o.Commit(t.Context(), log.Position{Offset: 2}), log.ErrFenced)
	o.end()

	o = take(t, l, "group", topic)
	require.Equal(t, log.Position{Offset: 1}, o.Position())
	require.NoError(t, o.Append(t.Context(), text(topic, "kept")))
	logtest.Commit(t, o, 2)
	require.Equal(t, []string{"kept"}, logtest.Values(t, l, topic, 0))
}

func TestRefusalsNameTheBrokersSetting(t *testing.T) {
	t.Parallel()
	l := new(Log)
	timeout := l.explain(t.Context(), kerr.InvalidTransactionTimeout)
	require.True(t, fault.IsUsage(timeout), timeout)
	require.ErrorContains(t, timeout, "transaction.max.timeout.ms")
	coordinator := l.explain(t.Context(), kerr.CoordinatorNotAvailable)
	require.True(t, fault.IsUnavailable(coordinator), coordinator)
	require.ErrorContains(t, coordinator, "transaction.state.log.replication.factor")
}

func TestAReaderLeavesABrokerThatHasLostTheLead(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(2))
	l := open(t, cluster.Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	stale, err := l.topic(t.Context(), topic, 0)
	require.NoError(t, err)
	follower := cluster.Fake.LeaderFor(topic, 0)
	require.NoError(t, cluster.Fake.MoveTopicPartition(topic, 0, 1-follower))
	require.NoError(t, l.Put(t.Context(), text(topic, "new")))

	// Unlike the fake, a real follower serves a fetch that names no epoch. This one has fallen behind.
	cluster.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		fetch, ok := request.(*kmsg.FetchRequest)
		return request.ResponseKind(), nil, ok && cluster.Fake.CurrentNode() == follower && fetch.Topics[0].Partitions[0].CurrentLeaderEpoch < 0
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	results := make(chan fetched)
	go (&fetcher{log: l, topic: stale}).run(ctx, results)
	first := <-results
	cancel()
	for range results { // until the fetcher has ended
	}
	require.NoError(t, first.err)
	require.Len(t, first.records, 1)
	require.Equal(t, "new", string(first.records[0].Value))
}

func TestTombstonesOutlastAScanWhateverTheBrokersDefault(t *testing.T) {
	t.Parallel()
	require.Equal(t, "86400000", new(Log).topicSettings(log.Topic{Compacted: true}, 1)["delete.retention.ms"])
}
