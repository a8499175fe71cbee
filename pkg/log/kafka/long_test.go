//go:build long

package kafka

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/pkg/topics"
)

// These report figures. With kfake they include the broker's own memory and CPU.

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkIdlePipelines(b *testing.B) {
	const pipelines, window = 200, 30 * time.Second
	l := open(b, testenv.Kafka(b).Brokers, Options{})
	ctx, stop := context.WithCancel(b.Context())
	var running, idle sync.WaitGroup
	prefix := rand.Text()
	for i := range pipelines {
		set := topics.Of(prefix, fmt.Sprint(i))
		require.NoError(b, l.Ensure(ctx, set.Specs(1, true)...))
		for _, stage := range []topics.Stage{topics.Ingest, topics.Dedup, topics.Sink} {
			idle.Add(1)
			settled := sync.OnceFunc(idle.Done)
			running.Go(func() {
				defer settled()
				if err := l.Own(ctx, set.Group(stage), set.Input(stage), func(ctx context.Context, s log.Shard) error {
					reader, err := l.Read(ctx, set.Input(stage), 0, log.Oldest)
					if err != nil {
						return err
					}
					defer reader.Close()
					err = s.Commit(ctx, log.Position{})
					for settled(); err == nil; {
						_, err = reader.Next(ctx)
					}
					return err
				}); err != nil {
					b.Error(err)
				}
			})
		}
	}
	idle.Wait()
	time.Sleep(window / 2) // the last rebalances
	before := cpuTime(b)
	time.Sleep(window)
	b.ReportMetric(100*float64(cpuTime(b)-before)/float64(window), "%core")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapInuse+memory.StackInuse)/(1<<20), "MiB")
	stop()
	running.Wait()
}

func BenchmarkFirstCommit(b *testing.B) {
	brokers := testenv.Kafka(b).Brokers
	for b.Loop() {
		l, set := open(b, brokers, Options{}), topics.Of(rand.Text(), "p")
		require.NoError(b, l.Ensure(b.Context(), set.Specs(1, true)...))
		member := logtest.Join(b, l, set.Group(topics.Ingest), set.Progress)
		logtest.Commit(b, <-member.Turns, 0, text(set.Raw, "x"))
		member.Leave()
	}
}

func BenchmarkTakeover(b *testing.B) {
	l := open(b, testenv.Kafka(b).Brokers, Options{})
	for b.Loop() {
		b.StopTimer()
		topic := logtest.Topic(b, l, log.Topic{})
		assigned := make(chan struct{})
		killed, err := l.newClient(kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic), kgo.InstanceID("killed"), kgo.SessionTimeout(defaultSession),
			kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { close(assigned) }))
		require.NoError(b, err)
		<-assigned
		killed.Close()
		b.StartTimer()
		logtest.Commit(b, <-logtest.Join(b, l, topic, topic).Turns, 0)
	}
}
