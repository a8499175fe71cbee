package embedded

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/stored"
)

var update = flag.Bool("update", false, "write the stored sample again")

const sample = "testdata/v1"

var sampleValue = bytes.Repeat([]byte("large "), 3000)

func writeSample(t *testing.T) {
	require.NoError(t, os.RemoveAll(sample))
	l := open(t, vfs.Default, sample, Options{})
	require.NoError(t, l.Ensure(t.Context(), log.Topic{Name: "rows", Shards: 2}, log.Topic{Name: "ledger", Shards: 1, Compacted: true}))
	member := logtest.Join(t, l, "sink", "ledger")
	turn := <-member.Turns
	require.NoError(t, turn.Append(t.Context(),
		log.Record{Topic: "rows", Shard: 1, Key: []byte("key"), Value: []byte("small"), Headers: []log.Header{{Key: "kind", Value: []byte("数据")}}},
		log.Record{Topic: "rows", Shard: 1, Value: sampleValue},
		log.Record{Topic: "ledger", Key: []byte("a"), Value: []byte("old")}, log.Record{Topic: "ledger", Key: []byte("b"), Value: []byte("gone")},
		log.Record{Topic: "ledger", Key: []byte("a"), Value: []byte("new")}, log.Record{Topic: "ledger", Key: []byte("b")}))
	require.NoError(t, turn.Commit(t.Context(), log.Position{Offset: 2, Note: "note"}))
	member.Leave()
	require.NoError(t, l.Close())
	require.NoError(t, open(t, vfs.Default, sample, Options{}).Close()) // which flushes Pebble's own log into a table
	require.NoError(t, os.Remove(filepath.Join(sample, "LOCK")))
}

func copyOfSample(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(sample)))
	return dir
}

func TestStoredSampleOpens(t *testing.T) {
	if *update {
		writeSample(t)
	}
	l := open(t, vfs.Default, copyOfSample(t), Options{})
	rows := logtest.Records(t, l, "rows", 1)
	require.Len(t, rows, 2)
	require.Equal(t, log.Record{
		Topic: "rows", Shard: 1, Key: []byte("key"), Value: []byte("small"), Headers: []log.Header{{Key: "kind", Value: []byte("数据")}}, Time: rows[0].Time,
	}, rows[0])
	require.Equal(t, sampleValue, rows[1].Value)
	require.Equal(t, []string{"new"}, logtest.Values(t, l, "ledger", 0))
	position, err := l.Position(t.Context(), "sink", "ledger", 0)
	require.NoError(t, err)
	require.Equal(t, log.Position{Offset: 2, Note: "note"}, position)
}

func TestDamagedSegmentIsAnError(t *testing.T) {
	for name, content := range map[string][]byte{"changed": bytes.ToUpper(sampleValue), "cut short": sampleValue[1:]} {
		dir := copyOfSample(t)
		l := open(t, vfs.Default, dir, Options{})
		require.NoError(t, os.WriteFile(l.segments.path(1), content, 0o600))
		_, err := log.Scan(t.Context(), l, "rows", 1, log.Oldest, func(log.Record) error { return nil })
		require.ErrorContains(t, err, "damaged", name)
	}
}

func TestEveryEntryCutShortIsAnError(t *testing.T) {
	encoded := entry{Record: log.Record{Key: []byte("k"), Value: []byte("v"), Headers: []log.Header{{Key: "h", Value: []byte("x")}}}}.encode()
	for size := range encoded {
		_, err := decodeEntry(0, encoded[:size])
		require.Error(t, err)
	}
}

func TestLaterVersionIsRefused(t *testing.T) {
	dir := t.TempDir()
	l := open(t, vfs.Default, dir, Options{})
	require.NoError(t, l.index.db.Set(key(versionKind), stored.Encode(version+1, struct{}{}), pebble.Sync))
	require.NoError(t, l.Close())
	_, err := Open(dir, Options{})
	require.ErrorContains(t, err, "format version 2")
}

func TestUnusableDirectoryIsAUsageError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := Open(file, Options{})
	require.True(t, fault.IsUsage(err), err)
}

func TestAttachCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	l, err := Attach(dir, Options{})
	require.NoError(t, err)
	require.ErrorIs(t, l.Put(t.Context(), log.Record{Topic: "rows"}), log.ErrNoTopic)
	require.True(t, fault.IsUsage(l.Ensure(t.Context(), log.Topic{Name: "rows", Shards: 1})))
	require.NoError(t, l.Close())
	require.NoDirExists(t, dir)
}
