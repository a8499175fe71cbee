package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestPositionOutlivesTheGroupsOffsets(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	o := take(t, l, topic, topic)
	logtest.Commit(t, o, 1)
	want := log.Position{Offset: 2, Note: "note"}
	require.NoError(t, o.Commit(t.Context(), want))
	require.NoError(t, o.Append(t.Context(), log.Record{Topic: positionsTopic(topic), Key: markKey(topic, topic, 0), Value: []byte("aborted")}))
	o.end()
	require.Equal(t, want, take(t, l, topic, topic).Position())
	shown, err := l.admin.FetchOffsets(t.Context(), topic)
	require.NoError(t, err)
	require.Equal(t, want.Offset, shown[topic][0].At, "for the usual lag monitors")

	require.NoError(t, l.persist(t.Context(), func(ctx context.Context) error { return l.deleteGroups(ctx, []string{topic}) }))
	require.Equal(t, want, take(t, l, topic, topic).Position())
}

func TestRecordsOutOfRetentionAreAnError(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	for _, value := range []string{"a", "b", "c"} {
		require.NoError(t, l.Put(t.Context(), text(topic, value)))
	}
	_, err := l.admin.DeleteRecords(t.Context(), kadm.Offsets{topic: {0: {Topic: topic, At: 2}}})
	require.NoError(t, err)
	_, err = log.Scan(t.Context(), l, topic, 0, 1, nil)
	var outside *log.OutOfRangeError
	require.ErrorAs(t, err, &outside)
	require.Equal(t, log.Bounds{First: 2, End: 3}, outside.Kept)
	require.Equal(t, []string{"c"}, logtest.Values(t, l, topic, 0))
}

// remove deletes topics behind the back of every log under test.
func remove(t *testing.T, brokers []string, names ...string) {
	t.Helper()
	l := open(t, brokers, Options{})
	require.NoError(t, l.persist(t.Context(), func(ctx context.Context) error { return l.deleteTopics(ctx, names) }))
}

func createByHand(t *testing.T, l *Log, name string, settings map[string]*string) {
	t.Helper()
	_, err := l.admin.CreateTopic(t.Context(), 1, 1, settings, name)
	require.NoError(t, err)
	require.NoError(t, open(t, l.settings.Brokers, Options{}).awaitTopics(t.Context(), time.Minute, name))
}

func TestTopicCreatedAgainIsAnError(t *testing.T) {
	t.Parallel()
	brokers := testenv.Kafka(t).Brokers
	l := open(t, brokers, Options{})
	in := logtest.Topic(t, l, log.Topic{})
	out := in + "-out"
	specs := []log.Topic{{Name: in, Shards: 1}, {Name: out, Shards: 1}}
	require.NoError(t, l.Ensure(t.Context(), specs...))
	o := take(t, l, in, in)
	logtest.Commit(t, o, 5, text(out, "old"))
	reader, err := l.Read(t.Context(), out, 0, log.Oldest)
	require.NoError(t, err)
	defer reader.Close()

	remove(t, brokers, out)
	require.ErrorContains(t, open(t, brokers, Options{}).Ensure(t.Context(), specs...), "has been deleted")
	createByHand(t, l, out, nil)
	restarted := open(t, brokers, Options{})
	require.ErrorContains(t, restarted.Ensure(t.Context(), specs...), "has been deleted")
	for range 5 {
		require.NoError(t, restarted.Put(t.Context(), text(out, "new")))
	}

	require.ErrorContains(t, l.Put(t.Context(), text(out, "x")), "has been deleted")
	require.NoError(t, o.Append(t.Context(), text(out, "x")))
	require.Error(t, o.Commit(t.Context(), log.Position{Offset: 6}))
	for err == nil {
		var records []log.Record
		records, err = reader.Next(t.Context())
		for _, r := range records {
			require.Equal(t, "old", string(r.Value))
		}
	}
	require.ErrorContains(t, err, "has been deleted")
	o.end()

	remove(t, brokers, in)
	createByHand(t, l, in, nil)
	_, err = open(t, brokers, Options{}).Position(t.Context(), in, in, 0)
	require.ErrorContains(t, err, "has been deleted")

	remove(t, brokers, positionsTopic(in))
	require.ErrorContains(t, open(t, brokers, Options{}).Ensure(t.Context(), specs...), "positions has been deleted")
}

func TestFamilyDeletedWholeEndsItsOwnersAndStartsAfresh(t *testing.T) {
	t.Parallel()
	brokers := testenv.Kafka(t).Brokers
	l := open(t, brokers, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	former := take(t, l, topic+"-former", topic)
	logtest.Commit(t, former, 5, text(topic, "old"))
	err := l.Own(t.Context(), topic, topic, func(ctx context.Context, s log.Shard) error {
		remove(t, brokers, topic, positionsTopic(topic))
		return s.Commit(ctx, log.Position{})
	})
	require.True(t, fault.IsUsage(err), err)

	require.NoError(t, l.Ensure(t.Context(), log.Topic{Name: topic, Shards: 1}))
	require.Error(t, former.Commit(t.Context(), log.Position{Offset: 6}))
	next := take(t, l, topic+"-former", topic)
	require.Zero(t, next.Position())
	logtest.Commit(t, next, 0, text(topic, "new"))
	require.Equal(t, []string{"new"}, logtest.Values(t, l, topic, 0))
}

func TestTopicsThatWouldLoseRecordsAreRefused(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	base := logtest.Topic(t, l, log.Topic{})
	for setting, value := range map[string]string{"cleanup.policy": "compact,delete", "max.message.bytes": "500000", "unclean.leader.election.enable": "true"} {
		name := family(base) + setting + ".topic"
		createByHand(t, l, name, map[string]*string{setting: &value})
		err := l.Ensure(t.Context(), log.Topic{Name: name, Shards: 1})
		require.True(t, fault.IsUsage(err), err)
		require.ErrorContains(t, err, setting+"="+value)
	}
}

func TestSettingsReachNewTopics(t *testing.T) {
	t.Parallel()
	l := open(t, testenv.Kafka(t).Brokers, Options{})
	l.settings = config.Kafka{Retention: 36 * time.Hour}
	for compacted, want := range map[bool]log.Limits{false: {Age: 36 * time.Hour}, true: {}} {
		limits, err := l.Limits(t.Context(), logtest.Topic(t, l, log.Topic{Compacted: compacted}))
		require.NoError(t, err)
		require.Equal(t, want, limits)
	}
	l.settings.Replication = 99
	err := l.Ensure(t.Context(), log.Topic{Name: "too.many.replicas", Shards: 1})
	require.True(t, fault.IsUsage(err), err)
	require.ErrorContains(t, err, "kafka.replication")
}
