package embedded

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
)

const large = 900_000

func fill(t testing.TB, l *Log, topic string, count int) {
	t.Helper()
	value := logtest.Noise(large)
	for range count {
		require.NoError(t, l.Put(t.Context(), log.Record{Topic: topic, Value: value}))
	}
}

func bounds(t *testing.T, l *Log, topic string) log.Bounds {
	t.Helper()
	b, err := l.Bounds(t.Context(), topic, 0)
	require.NoError(t, err)
	return b
}

func segmentFiles(t *testing.T, l *Log) int {
	t.Helper()
	names, err := l.segments.disk.List(l.segments.dir)
	require.NoError(t, err)
	return len(names)
}

func TestOnlyConsumedRecordsAreTrimmed(t *testing.T) {
	l := open(t, vfs.Default, t.TempDir(), Options{Retention: 5*large + large/2, Cap: 1})
	topic := logtest.Topic(t, l, log.Topic{})
	fill(t, l, topic, 50)
	require.Equal(t, log.Bounds{First: 0, End: 50}, bounds(t, l, topic), "before any group has come")
	require.Equal(t, 2, segmentFiles(t, l))

	fast, slow := <-logtest.Join(t, l, "fast", topic).Turns, <-logtest.Join(t, l, "slow", topic).Turns
	logtest.Commit(t, fast, 50)
	require.Equal(t, log.Bounds{First: 0, End: 50}, bounds(t, l, topic))
	logtest.Commit(t, slow, 48)
	require.Equal(t, log.Bounds{First: 43, End: 50}, bounds(t, l, topic))
	require.Equal(t, 1, segmentFiles(t, l))
	require.Len(t, logtest.Records(t, l, topic, 0), 7)

	_, err := log.Scan(t.Context(), l, topic, 0, 42, nil)
	require.Equal(t, &log.OutOfRangeError{Topic: topic, Offset: 42, Kept: log.Bounds{First: 43, End: 50}}, err)
}

func TestCappedTopicDropsItsOldestUnlessAGroupOwnsIt(t *testing.T) {
	l := throwaway(t, Options{Cap: 2*large + large/2})
	topic := logtest.Topic(t, l, log.Topic{Capped: true})
	oldest, err := l.Read(t.Context(), topic, 0, log.Oldest)
	require.NoError(t, err)
	defer oldest.Close()
	fill(t, l, topic, 5)
	require.Equal(t, log.Bounds{First: 3, End: 5}, bounds(t, l, topic))
	records, err := oldest.Next(t.Context())
	require.NoError(t, err)
	require.Len(t, records, 2)
	limits, err := l.Limits(t.Context(), topic)
	require.NoError(t, err)
	require.Equal(t, log.Limits{Bytes: l.options.Cap}, limits)

	<-logtest.Join(t, l, "group", topic).Turns
	fill(t, l, topic, 5)
	require.Equal(t, log.Bounds{First: 3, End: 10}, bounds(t, l, topic))
}

func TestWritersWaitForConsumers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := throwaway(t, Options{Backlog: large})
		in, out := logtest.Topic(t, l, log.Topic{}), logtest.Topic(t, l, log.Topic{})
		writer, consumer := <-logtest.Join(t, l, "writer", in).Turns, <-logtest.Join(t, l, "consumer", out).Turns
		record := log.Record{Topic: out, Value: logtest.Noise(large)}
		logtest.Commit(t, writer, 0, record, record, record) // one transaction may pass the limit

		appended := make(chan error, 1)
		go func() { appended <- writer.Append(t.Context(), record) }()
		logtest.Commit(t, consumer, 1)
		synctest.Wait()
		require.Empty(t, appended)
		logtest.Commit(t, consumer, 3)
		require.NoError(t, <-appended)
		require.Equal(t, log.Bounds{First: 3, End: 3}, bounds(t, l, out))
		require.Zero(t, l.cached)
	})
}

func TestRecentValuesAreNotCopied(t *testing.T) {
	l := open(t, vfs.Default, t.TempDir(), Options{Cache: large})
	topic := logtest.Topic(t, l, log.Topic{})
	turn := <-logtest.Join(t, l, "group", topic).Turns
	value := logtest.Noise(large)
	logtest.Commit(t, turn, 0, log.Record{Topic: topic, Value: value}, log.Record{Topic: topic, Value: value})
	records := logtest.Records(t, l, topic, 0)
	require.Same(t, &value[0], &records[0].Value[0])
	require.NotSame(t, &value[0], &records[1].Value[0], "past the cache")
	require.Equal(t, value, records[1].Value)
	logtest.Commit(t, turn, 1)
	require.Zero(t, l.cached)
}

func TestCompactionWaitsForReadersAndFreesFiles(t *testing.T) {
	l := open(t, vfs.Default, t.TempDir(), Options{})
	topic := logtest.Topic(t, l, log.Topic{Compacted: true})
	put := func(key string, value []byte) {
		require.NoError(t, l.Put(t.Context(), log.Record{Topic: topic, Key: []byte(key), Value: value}))
	}
	for i := range 9 {
		put(fmt.Sprint(i), logtest.Noise(large))
	}
	follower, err := l.Read(t.Context(), topic, 0, 9)
	require.NoError(t, err)
	defer follower.Close()
	for i := range 9 {
		put(fmt.Sprint(i), nil)
	}
	tombstones, err := follower.Next(t.Context())
	require.NoError(t, err)
	require.Len(t, tombstones, 9)

	put("last", []byte("word"))
	require.Equal(t, []string{"word"}, logtest.Values(t, l, topic, 0))
	require.Zero(t, segmentFiles(t, l))
}

func TestDeletionAndFailedWorkFreeFiles(t *testing.T) {
	dir := t.TempDir()
	l := open(t, vfs.Default, dir, Options{})
	topic := logtest.Topic(t, l, log.Topic{})
	fill(t, l, topic, 1)
	member := logtest.Join(t, l, "group", topic)
	require.NoError(t, (<-member.Turns).Append(t.Context(), log.Record{Topic: topic, Value: logtest.Noise(large)}))
	member.Leave()
	require.NoError(t, l.Delete(t.Context(), []string{topic}, []string{"group"}))
	require.Zero(t, segmentFiles(t, l))
	require.NoError(t, l.Close())

	l = open(t, vfs.Default, dir, Options{})
	require.Empty(t, logtest.Records(t, l, logtest.Topic(t, l, log.Topic{}), 0), "a new topic with the old one's ID")
}

func BenchmarkLargeRecords(b *testing.B) {
	for name, start := range map[string]func(*testing.B) *Log{
		"on disk":   func(b *testing.B) *Log { return open(b, vfs.Default, b.TempDir(), Options{}) },
		"throwaway": func(b *testing.B) *Log { return throwaway(b, Options{}) },
	} {
		b.Run(name, func(b *testing.B) { logtest.Throughput(b, start(b)) })
	}
}

func BenchmarkThrowawayStart(b *testing.B) {
	for b.Loop() {
		l, err := Throwaway(Options{})
		require.NoError(b, err)
		require.NoError(b, l.Ensure(context.Background(), log.Topic{Name: "rows", Shards: 1}))
		require.NoError(b, l.Close())
	}
}
