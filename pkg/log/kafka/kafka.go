// Package kafka is the log on Kafka: transactions, read_committed fetches and consumer groups.
//
// A group only spreads the work. What keeps two owners of a shard from both committing is their
// common transactional ID.
package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/kerberos"
	"github.com/hivetail/hivetail/pkg/log"
)

// Options say how a process uses Kafka. Zero means the default.
type Options struct {
	// Instance names this process in its groups. One that is killed and starts again under the same
	// name resumes at once. No two live processes may share a name. The default is random.
	Instance string
	// Memory is the bytes that records may take while they are sent or fetched ahead, though each
	// reader may always fetch one. The default is 128 MiB.
	Memory int64
	// Logger hears of work that is tried again. The default is silence.
	Logger *slog.Logger

	// Tests shorten these.
	patience, session time.Duration
}

const (
	// defaultPatience is how long a call waits for Kafka before it reports an outage.
	defaultPatience = 10 * time.Second
	// defaultSession is how long a silent member keeps its shards. The others learn of its end
	// within a third as long again.
	defaultSession = 9 * time.Second
	// batchBytes holds the largest record with its framing.
	batchBytes = 1_000_000
)

// Log implements log.Log.
type Log struct {
	settings config.Kafka
	options  Options
	common   []kgo.Opt
	login    *kerberos.Session // with GSSAPI
	client   *kgo.Client       // for short requests and Put
	admin    *kadm.Client

	sending *semaphore.Weighted // bytes appended and not yet acknowledged
	readers atomic.Int64
	// joinWarnings keeps hundreds of groups from each reporting an outage every second.
	joinWarnings rate.Sometimes

	mu     sync.Mutex
	topics map[string]*topic
	owning map[string]int // calls of Own by group, of which Kafka may not have heard yet
}

var _ log.Log = (*Log)(nil)

// Open connects. If no broker answers, fault.IsUnavailable is true of the error.
func Open(ctx context.Context, settings config.Kafka, options Options) (*Log, error) {
	options.Memory = max(cmp.Or(options.Memory, 128<<20), 4*batchBytes)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.patience = cmp.Or(options.patience, defaultPatience)
	options.session = cmp.Or(options.session, defaultSession)
	if len(settings.Brokers) == 0 {
		return nil, fault.Usagef("kafka.brokers is empty: list at least one host:port")
	}
	l := &Log{
		settings: settings, options: options, sending: semaphore.NewWeighted(options.Memory / 2),
		topics: map[string]*topic{}, owning: map[string]int{}, joinWarnings: rate.Sometimes{Interval: options.patience},
	}
	security, err := l.security()
	if err != nil {
		return nil, err
	}
	l.common = append(security,
		kgo.SeedBrokers(settings.Brokers...), kgo.ClientID("hivetail"), kgo.DisableClientMetrics(),
		// Later versions change the transaction protocol, under which offsets could not be committed
		// from outside the client's own group code. Newer brokers speak these too.
		kgo.MaxVersions(kversion.V3_9_0()),
		kgo.DialTimeout(options.patience/2), kgo.RetryTimeout(options.patience/2), kgo.RetryBackoffFn(backoff),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.RecordDeliveryTimeout(2*defaultPatience), kgo.UnknownTopicRetries(20),
	)
	if l.client, err = l.newClient(kgo.ProducerLinger(0)); err != nil {
		return nil, fault.Usagef("kafka.brokers: %w", err)
	}
	l.admin = kadm.NewClient(l.client)
	probe, cancel := context.WithTimeout(ctx, options.patience)
	defer cancel()
	if err := l.client.Ping(probe); err != nil {
		_ = l.Close() // it cannot fail
		return nil, l.explain(ctx, err)
	}
	return l, nil
}

func (l *Log) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	// Large values come compressed. Clients cannot share this option, as each writes to its list.
	options = append(options, kgo.ProducerBatchCompression(kgo.NoCompression()))
	return kgo.NewClient(slices.Concat(l.common, options)...)
}

// Close ends the connections. Every Own must have returned, and every reader been closed.
func (l *Log) Close() error {
	l.client.Close()
	if l.login != nil {
		l.login.Close()
	}
	return nil
}

// Put implements log.Log.
func (l *Log) Put(ctx context.Context, record log.Record) error {
	t, err := l.topic(ctx, record.Topic, 0)
	if err != nil {
		return err
	}
	if err := t.Check(record, log.MaxRecordBytes); err != nil {
		return err
	}
	return l.send(ctx, outgoing(record))
}

// send produces outside any transaction. ProduceSync would wait for a record in flight for as long
// as its broker is away.
func (l *Log) send(ctx context.Context, records ...*kgo.Record) error {
	limited, cancel := context.WithTimeout(ctx, l.options.patience)
	defer cancel()
	sent := make(chan error, len(records))
	for _, r := range records {
		l.client.TryProduce(context.WithoutCancel(ctx), r, func(_ *kgo.Record, err error) { sent <- err })
	}
	for range records {
		select {
		case err := <-sent:
			if err != nil {
				return l.explain(ctx, err)
			}
		case <-limited.Done():
			return l.explain(ctx, limited.Err())
		}
	}
	return nil
}

func outgoing(r log.Record) *kgo.Record {
	out := &kgo.Record{Topic: r.Topic, Partition: int32(r.Shard), Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader(h))
	}
	return out
}

// Bounds implements log.Log.
func (l *Log) Bounds(ctx context.Context, topic string, shard int) (bounds log.Bounds, err error) {
	if _, err := l.shard(ctx, topic, shard, recently); err != nil {
		return bounds, err
	}
	const earliest, latest = -2, -1
	err = l.persist(ctx, func(ctx context.Context) (err error) {
		if bounds.First, err = l.listOffset(ctx, topic, shard, earliest); err == nil {
			bounds.End, err = l.listOffset(ctx, topic, shard, latest)
		}
		if isUnknownTopic(err) {
			_, gone := l.topic(ctx, topic, 0)
			return cmp.Or(gone, err)
		}
		return err
	})
	return bounds, err
}

// listOffset reads uncommitted, so that the latest offset is the high watermark: the last stable
// offset still lies before a transaction for a moment after its commit has returned.
func (l *Log) listOffset(ctx context.Context, topic string, shard int, timestamp int64) (int64, error) {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = int32(shard), timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, l.client)
	if err != nil {
		return 0, err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			return p.Offset, codeError(p.ErrorCode)
		}
	}
	return 0, errNoAnswer
}
