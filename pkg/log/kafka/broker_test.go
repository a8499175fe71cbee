package kafka

import (
	"testing"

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
