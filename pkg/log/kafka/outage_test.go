package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestOutageIsReportedAndOutlived(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	options := Options{patience: time.Second}
	l := open(t, cluster.Brokers, options)
	topic := logtest.Topic(t, l, log.Topic{})
	member := logtest.Join(t, l, "group", topic)
	turn := <-member.Turns
	logtest.Commit(t, turn, 1)

	var down atomic.Bool
	down.Store(true)
	cluster.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		return nil, errors.New("hang up"), down.Load()
	})
	calls := []func() error{
		func() error { return l.Put(t.Context(), text(topic, "x")) },
		func() error { return l.Ensure(t.Context(), log.Topic{Name: topic, Shards: 1}) },
		func() error { return turn.Commit(t.Context(), log.Position{Offset: 2}) },
		func() error { _, err := l.Bounds(t.Context(), topic, 0); return err },
		func() error { _, err := l.Position(t.Context(), "group", topic, 0); return err },
		func() error { _, err := Open(t.Context(), config.Kafka{Brokers: cluster.Brokers}, options); return err },
	}
	failures := make(chan error)
	for _, call := range calls {
		go func() { failures <- call() }()
	}
	for range calls {
		err := <-failures
		require.True(t, fault.IsUnavailable(err), err)
		require.ErrorContains(t, err, cluster.Brokers[0])
	}
	turn.Fail(errors.New("outage"))
	down.Store(false)
	require.Equal(t, log.Position{Offset: 1}, (<-member.Turns).Position())
}

func TestMovingLeadersAndCoordinatorsLoseNothing(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(3))
	l := open(t, cluster.Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	reader, err := l.Read(t.Context(), topic, 0, 0)
	require.NoError(t, err)
	defer reader.Close()
	o := take(t, l, "group", topic)
	for i := range 6 {
		require.NoError(t, o.Append(t.Context(), text(topic, fmt.Sprint(i))))
		cluster.Fake.ShufflePartitionLeaders()
		cluster.Fake.RehashCoordinators()
		logtest.Commit(t, o, int64(i))
		var records []log.Record
		for len(records) == 0 {
			records, err = reader.Next(t.Context())
			require.NoError(t, err)
		}
		require.Len(t, records, 1)
		require.Equal(t, fmt.Sprint(i), string(records[0].Value))
	}
}

func TestRefusedRecordFailsItsTransaction(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	l := open(t, cluster.Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	o := take(t, l, "group", topic)
	cluster.Fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.MessageTooLarge.Code}}}}
		return response, nil, true
	})
	require.ErrorIs(t, errors.Join(o.Append(t.Context(), text(topic, "x")), o.Commit(t.Context(), log.Position{Offset: 1})), kerr.MessageTooLarge)
	require.Zero(t, take(t, l, "group", topic).Position())
	o.end()
	require.NoError(t, l.sending.Acquire(t.Context(), l.options.Memory/2), "all memory comes back")
}

// Kafka ends a transaction in the background, and until then refuses what kfake would answer.
func TestTransactionThatIsStillEndingIsWaitedFor(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	l := open(t, cluster.Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	o := take(t, l, "group", topic)
	cluster.Fake.ControlKey(kmsg.AddOffsetsToTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.AddOffsetsToTxnResponse)
		response.ErrorCode = kerr.ConcurrentTransactions.Code
		return response, nil, true
	})
	logtest.Commit(t, o, 1)
	cluster.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "group", Topics: []kmsg.OffsetFetchResponseGroupTopic{{
			Topic: topic, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: -1, ErrorCode: kerr.UnstableOffsetCommit.Code}},
		}}}}
		return response, nil, true
	})
	position, err := l.Position(t.Context(), "group", topic, 0)
	require.NoError(t, err)
	require.Equal(t, log.Position{Offset: 1}, position)
}

// Kafka answers a request to create a topic before its brokers list it.
func TestNewTopicIsWaitedFor(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kafka(t, kfake.NumBrokers(1))
	l := open(t, cluster.Brokers, Options{})
	hidden := 0
	cluster.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		if request.Key() == kmsg.CreateTopics.Int16() {
			hidden = 3
		}
		metadata, ok := request.(*kmsg.MetadataRequest)
		if !ok || hidden == 0 || len(metadata.Topics) == 0 {
			return nil, nil, false
		}
		hidden--
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(netip.MustParseAddrPort(cluster.Brokers[0]).Port())}}
		for _, asked := range metadata.Topics {
			response.Topics = append(response.Topics, kmsg.MetadataResponseTopic{Topic: asked.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
		return response, nil, true
	})
	require.NoError(t, l.Put(t.Context(), text(logtest.Topic(t, l, log.Topic{}), "x")))
}

func TestScanWaitsForAnOpenTransaction(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	o := take(t, l, topic, topic)
	require.NoError(t, o.Append(t.Context(), text(topic, "open")))
	require.NoError(t, o.client.Flush(t.Context()))
	require.NoError(t, l.Put(t.Context(), text(topic, "behind it")))
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := log.Scan(brief, l, topic, 0, log.Oldest, nil)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	o.end()
	require.Equal(t, []string{"behind it"}, logtest.Values(t, l, topic, 0))
}

func BenchmarkLargeRecords(b *testing.B) {
	logtest.Throughput(b, open(b, testenv.Kafka(b).Brokers, Options{}))
}
