package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/log"
)

const (
	// fetchWait is how long a broker holds a fetch that has nothing to return. It sets the cost of
	// an idle reader, and delays no record.
	fetchWait     = 10 * time.Second
	maxFetchBytes = 8 << 20
)

// reader hands over what its fetcher has brought. The fetcher is one fetch ahead.
type reader struct {
	fetched <-chan fetched
	offset  int64
	stop    func()
}

type fetched struct {
	records []log.Record
	next    int64
	err     error
}

// Read implements log.Log.
func (l *Log) Read(ctx context.Context, topic string, shard int, from int64) (log.Reader, error) {
	t, err := l.shard(ctx, topic, shard, 0)
	if err != nil {
		return nil, err
	}
	f := &fetcher{log: l, topic: t, shard: shard, offset: from, oldest: from == log.Oldest}
	if f.oldest {
		bounds, err := l.Bounds(ctx, topic, shard)
		if err != nil {
			return nil, err
		}
		f.offset = bounds.First
	}
	results := make(chan fetched)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	r := &reader{fetched: results, offset: f.offset, stop: func() { cancel(); running.Wait() }}
	running.Go(func() { f.run(ctx, results) })
	return r, nil
}

func (r *reader) Next(ctx context.Context) ([]log.Record, error) {
	var f fetched
	var open bool
	select {
	case f, open = <-r.fetched: // what is ready comes before an ended context, as in the embedded log
	default:
		select {
		case f, open = <-r.fetched:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if !open {
		return nil, log.ErrClosed
	}
	r.offset = f.next
	return f.records, f.err
}

func (r *reader) Offset() int64 { return r.offset }

func (r *reader) Close() { r.stop() }

// fetcher sends its own Fetch requests. Unlike the client's consumer, it never resets an offset or
// follows a name to a new topic, and it tells how far markers have moved it.
type fetcher struct {
	log    *Log
	topic  *topic
	shard  int
	offset int64
	oldest bool // nothing has been read yet, and the caller asked for whatever is oldest

	// client is a connection of its own to the leader, since a broker answers a connection's
	// requests in order, and a fetch may wait.
	client *kgo.Client
}

func (f *fetcher) run(ctx context.Context, results chan<- fetched) {
	f.log.readers.Add(1)
	defer f.log.readers.Add(-1)
	defer close(results)
	defer f.disconnect()
	for ctx.Err() == nil {
		from := f.offset
		records, err := f.fetch(ctx, fetchWait)
		if err != nil {
			err = f.log.persist(ctx, func(ctx context.Context) (err error) {
				records, err = f.fetchAfresh(ctx)
				return err
			})
		}
		if err == nil && f.offset == from {
			continue
		}
		select {
		case results <- fetched{records, f.offset, err}:
		case <-ctx.Done():
		}
	}
}

func (f *fetcher) disconnect() {
	if f.client != nil {
		f.client.Close()
		f.client = nil
	}
}

// fetchAfresh finds the leader again, and does not wait for records.
func (f *fetcher) fetchAfresh(ctx context.Context) ([]log.Record, error) {
	f.disconnect()
	t, err := f.log.shard(ctx, f.topic.Name, f.shard, 0)
	if err != nil {
		return nil, err
	}
	if t.id != f.topic.id {
		return nil, replaced(t.Name)
	}
	f.topic = t
	records, err := f.fetch(ctx, 0)
	if !errors.Is(err, kerr.OffsetOutOfRange) {
		return records, err
	}
	kept, err := f.log.Bounds(ctx, t.Name, f.shard)
	if err != nil {
		return nil, err
	}
	if f.oldest {
		f.offset = kept.First
	}
	if f.offset < kept.First || f.offset > kept.End {
		return nil, settled{&log.OutOfRangeError{Topic: t.Name, Shard: f.shard, Offset: f.offset, Kept: kept}}
	}
	return nil, kerr.OffsetNotAvailable
}

func (f *fetcher) fetch(ctx context.Context, wait time.Duration) ([]log.Record, error) {
	if f.client == nil {
		leader := f.topic.leaders[f.shard]
		if leader == "" {
			return nil, kerr.LeaderNotAvailable
		}
		var err error
		if f.client, err = f.log.newClient(kgo.SeedBrokers(leader)); err != nil {
			return nil, err
		}
	}
	response, err := f.request(wait).RequestWith(ctx, f.client.SeedBrokers()[0])
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		for i := range t.Partitions {
			return f.unpack(&t.Partitions[i])
		}
	}
	return nil, codeError(response.ErrorCode) // with none, the client is over its quota
}

func (f *fetcher) request(wait time.Duration) *kmsg.FetchRequest {
	// Readers share half of the memory, and each holds two fetches. A broker sends the first batch
	// even if it is over the limit.
	limit := int32(min(f.log.options.Memory/4/f.log.readers.Load(), maxFetchBytes))
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = int32(f.shard), f.offset, limit
	// Without the epoch, a broker that has lost the lead goes on answering, however far it falls behind.
	partition.CurrentLeaderEpoch = f.topic.epochs[f.shard]
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, limit
	request.IsolationLevel, request.SessionEpoch = 1, -1 // read_committed, with no fetch session
	request.Topics = []kmsg.FetchRequestTopic{{Topic: f.topic.Name, TopicID: f.topic.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

func (f *fetcher) unpack(raw *kmsg.FetchResponseTopicPartition) ([]log.Record, error) {
	partition, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Offset: f.offset, IsolationLevel: kgo.ReadCommitted(), Topic: f.topic.Name, Partition: int32(f.shard),
	}, raw, kgo.DefaultDecompressor(), nil)
	if err := cmp.Or(codeError(raw.ErrorCode), partition.Err); err != nil {
		return nil, err
	}
	records := make([]log.Record, len(partition.Records))
	for i, r := range partition.Records {
		records[i] = log.Record{Topic: r.Topic, Shard: f.shard, Key: r.Key, Value: r.Value, Offset: r.Offset, Time: r.Timestamp}
		for _, h := range r.Headers {
			records[i].Headers = append(records[i].Headers, log.Header(h))
		}
	}
	f.oldest = f.oldest && next == f.offset
	f.offset = next
	return records, nil
}
