package logtest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/log"
)

// Throughput measures large records on their way from one stage to the next.
func Throughput(b *testing.B, l log.Log) {
	const size, perCommit = 900_000, 32
	in, out := Topic(b, l, log.Topic{}), Topic(b, l, log.Topic{})
	writer, consumer := <-Join(b, l, in+".group", in).Turns, <-Join(b, l, out+".group", out).Turns
	reader, err := l.Read(b.Context(), out, 0, 0)
	require.NoError(b, err)
	defer reader.Close()
	record := log.Record{Topic: out, Value: Noise(size)}
	b.SetBytes(size)
	b.ResetTimer()
	stages, ctx := errgroup.WithContext(b.Context())
	stages.Go(func() (err error) {
		for sent := 1; sent <= b.N && err == nil; sent++ {
			if err = writer.Append(ctx, record); err == nil && (sent%perCommit == 0 || sent == b.N) {
				err = writer.Commit(ctx, log.Position{})
			}
		}
		return err
	})
	stages.Go(func() (err error) {
		for read, committed := 0, 0; read < b.N && err == nil; {
			var records []log.Record
			records, err = reader.Next(ctx)
			if read += len(records); err == nil && read-committed >= perCommit {
				committed, err = read, consumer.Commit(ctx, log.Position{Offset: reader.Offset()})
			}
		}
		return err
	})
	require.NoError(b, stages.Wait())
	b.StopTimer()
}
