package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// How old a description of a topic may be.
const (
	recently = 30 * time.Second
	ever     = time.Duration(1<<63 - 1)
)

// topic is a description, which never changes. Its ID stays that of the first description of the name.
type topic struct {
	log.Topic // Compacted is known only after Ensure
	id        [16]byte
	leaders   []string // addresses by shard; empty during an election
	epochs    []int32  // of those leaders
	seen      time.Time
}

func (t *topic) identity() string { return fmt.Sprintf("%x", t.id) }

// family is the start of the names of the topics that share one fate: those of a pipeline.
func family(topic string) string { return topic[:strings.LastIndex(topic, ".")+1] }

func noTopic(name string) error { return settled{fmt.Errorf("%w: %s", log.ErrNoTopic, name)} }

var errReplaced = errors.New("has been deleted since the pipeline began")

func replaced(topic string) error {
	return fault.Usagef("Kafka topic %s %w: to start the pipeline afresh, stop hivetail and run `hivetail reset`, or delete every topic whose name starts with %q",
		topic, errReplaced, family(topic))
}

func (l *Log) known(name string) *topic {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.topics[name]
}

// topic describes a topic, asking Kafka unless it has done so within maxAge.
func (l *Log) topic(ctx context.Context, name string, maxAge time.Duration) (*topic, error) {
	if t := l.known(name); t != nil && time.Since(t.seen) < maxAge {
		return t, nil
	}
	if err := l.confirm(ctx, name); err != nil {
		return nil, err
	}
	if t := l.known(name); t != nil {
		return t, nil
	}
	return nil, noTopic(name) // Delete came in between
}

// shard describes a topic that must have a shard.
func (l *Log) shard(ctx context.Context, name string, index int, maxAge time.Duration) (*topic, error) {
	t, err := l.topic(ctx, name, maxAge)
	if err == nil && (index < 0 || index >= t.Shards) {
		return nil, fault.Usagef("topic %s has no shard %d: its shards are 0 to %d", name, index, t.Shards-1)
	}
	return t, err
}

// confirm checks that topics exist, and are those that this process has known by their names.
func (l *Log) confirm(ctx context.Context, names ...string) error {
	for tries := 0; ; tries++ {
		missing, _, err := l.describe(ctx, names...)
		if err != nil || len(missing) == 0 {
			return err
		}
		if l.known(missing[0]) == nil {
			return noTopic(missing[0])
		}
		// The broker that was asked may not have heard of a new topic yet.
		if tries == 8 {
			return settled{fmt.Errorf("%w: %w", log.ErrNoTopic, replaced(missing[0]))}
		}
		select {
		case <-time.After(backoff(tries)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// confirmSame also checks a description that may be older than a fresh start of its family.
func (l *Log) confirmSame(ctx context.Context, t *topic, others ...string) error {
	names := append(others, t.Name)
	slices.Sort(names)
	if err := l.confirm(ctx, slices.Compact(names)...); err != nil {
		return err
	}
	if now := l.known(t.Name); now == nil || now.id != t.id {
		return replaced(t.Name)
	}
	return nil
}

// forget lets names stand for new topics.
func (l *Log) forget(chosen func(name string) bool) {
	l.mu.Lock()
	names := slices.DeleteFunc(slices.Collect(maps.Keys(l.topics)), func(name string) bool { return !chosen(name) })
	for _, name := range names {
		delete(l.topics, name)
	}
	l.mu.Unlock()
	l.client.PurgeTopicsFromClient(names...)
}

// describe notes what Kafka says of topics now.
func (l *Log) describe(ctx context.Context, names ...string) (missing []string, brokers int, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	err = l.persist(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		if len(response.Topics) != len(names) {
			return errNoAnswer
		}
		missing, brokers = nil, len(response.Brokers)
		addresses := map[int32]string{}
		for _, b := range response.Brokers {
			addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		}
		for _, t := range response.Topics {
			if err := codeError(t.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
				missing = append(missing, *t.Topic)
			} else if err != nil {
				return fmt.Errorf("topic %s: %w", *t.Topic, err)
			} else if err := l.note(t, addresses); err != nil {
				return err
			}
		}
		return nil
	})
	return missing, brokers, err
}

func (l *Log) note(found kmsg.MetadataResponseTopic, addresses map[int32]string) error {
	if found.TopicID == [16]byte{} {
		return fault.Usagef("Kafka gives topic %s no ID, so hivetail could not tell it from a new one of that name: use Kafka 2.8 or later, with inter.broker.protocol.version as high", *found.Topic)
	}
	t := &topic{Topic: log.Topic{Name: *found.Topic, Shards: len(found.Partitions)}, id: found.TopicID, seen: time.Now()}
	t.leaders, t.epochs = make([]string, t.Shards), make([]int32, t.Shards)
	for _, p := range found.Partitions {
		if int(p.Partition) >= t.Shards {
			return errNoAnswer
		}
		t.leaders[p.Partition], t.epochs[p.Partition] = addresses[p.Leader], p.LeaderEpoch
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := l.topics[t.Name]; earlier != nil {
		if earlier.id != t.id {
			return replaced(t.Name)
		}
		t.Compacted = earlier.Compacted
	}
	l.topics[t.Name] = t
	return nil
}
