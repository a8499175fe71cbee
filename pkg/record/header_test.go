package record_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/record"
)

func TestHeadersAndFileListsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := record.Header{
			Kind:       rapid.SampledFrom([]record.Kind{record.Begin, record.Data, record.Known, record.Seal, record.Expire}).Draw(t, "kind"),
			Partition:  rapid.String().Draw(t, "partition"),
			Generation: rapid.StringMatching("[a-z0-9]+").Draw(t, "generation"),
			Seen:       time.UnixMilli(rapid.Int64Range(0, 1<<50).Draw(t, "seen")),
			Extends:    rapid.Bool().Draw(t, "extends"),
		}
		if want.Kind.HasRows() {
			want.File, want.Rows = rapid.String().Draw(t, "file"), rapid.IntRange(0, record.MaxRows).Draw(t, "rows")
			want.FileOrder, want.FirstRow = rapid.Int64Min(0).Draw(t, "order"), rapid.Int64Min(0).Draw(t, "row")
		}
		got, err := record.HeaderOf(want.Record("raw", 0, nil))
		require.NoError(t, err)
		require.Equal(t, want, got)

		files := rapid.SliceOfN(rapid.Make[record.FileStamp](), 1, 20).Draw(t, "files")
		decoded, err := record.DecodeFiles(record.EncodeFiles(files))
		require.NoError(t, err)
		require.Equal(t, files, decoded)
	})
}

func TestForeignRecordsAreNamed(t *testing.T) {
	_, err := record.HeaderOf(log.Record{Topic: "raw", Offset: 7})
	require.ErrorContains(t, err, "offset 7 of topic raw shard 0: it has no header hivetail.version")
	_, err = record.HeaderOf(log.Record{Headers: []log.Header{{Key: "hivetail.version", Value: []byte("2")}}})
	require.ErrorContains(t, err, "format version 2")
}

// FuzzHeader reads its input as lines of key=value.
func FuzzHeader(f *testing.F) {
	seed := record.Header{Kind: record.Data, Partition: "dt=1", Generation: "g1", File: "/a", Rows: 3}
	var lines []byte
	for _, h := range seed.Record("raw", 0, nil).Headers {
		lines = append(append(append(lines, h.Key+"="...), h.Value...), '\n')
	}
	f.Add(lines, record.EncodeFiles([]record.FileStamp{{ID: 1, Size: 2, ModTime: 3}}))
	f.Fuzz(func(t *testing.T, lines, value []byte) {
		var r log.Record
		for line := range bytes.SplitSeq(lines, []byte("\n")) {
			key, text, _ := bytes.Cut(line, []byte("="))
			r.Headers = append(r.Headers, log.Header{Key: string(key), Value: text})
		}
		if header, err := record.HeaderOf(r); err == nil {
			again, err := record.HeaderOf(header.Record("raw", 0, nil))
			require.NoError(t, err)
			require.Equal(t, header, again)
		}
		if files, err := record.DecodeFiles(value); err == nil {
			again, err := record.DecodeFiles(record.EncodeFiles(files))
			require.NoError(t, err)
			require.Equal(t, files, again)
		}
	})
}
