package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

// version is that of the positions topic's values and of a group offset's metadata.
const version = 1

// A positions topic is compacted. Kafka forgets a group's offsets a week after its last member has
// left, so each commit is copied to one shard. The other has the IDs of the family's topics.
const (
	copiesShard = iota
	identitiesShard
	positionsShards
)

func positionsTopic(topic string) string { return family(topic) + "positions" }

// mark is a position as Kafka holds it.
type mark struct {
	Offset int64  `json:"offset"`
	Note   []byte `json:"note"` // in base64, which keeps any note within Kafka's limit on metadata
	// TopicID is that of the topic to which the offset refers.
	TopicID string `json:"topic_id"`
}

func markKey(group, topic string, shard int) []byte {
	return fmt.Appendf(nil, "%s/%s/%d", group, topic, shard)
}

// Position implements log.Log.
func (l *Log) Position(ctx context.Context, group, topic string, shard int) (log.Position, error) {
	t, err := l.shard(ctx, topic, shard, recently)
	if err != nil {
		return log.Position{}, err
	}
	// The offset is read from the metadata, so that resetting it with Kafka's tools moves nothing.
	metadata, err := l.groupMetadata(ctx, group, topic, shard)
	if err != nil {
		return log.Position{}, err
	}
	var m mark
	if stored.Decode(version, []byte(metadata), &m) != nil || m.TopicID != t.identity() {
		if m, err = l.copiedMark(ctx, group, t, shard); err != nil {
			return log.Position{}, err
		}
	}
	return log.Position{Offset: m.Offset, Note: string(m.Note)}, nil
}

// groupMetadata waits for a commit that is under way.
func (l *Log) groupMetadata(ctx context.Context, group, topic string, shard int) (metadata string, err error) {
	err = l.persist(ctx, func(ctx context.Context) error {
		request := kmsg.NewPtrOffsetFetchRequest()
		request.Group, request.RequireStable = group, true
		request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{int32(shard)}}}
		response, err := request.RequestWith(ctx, l.client)
		if err == nil {
			err = codeError(response.ErrorCode)
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
			return errNoAnswer
		}
		p := response.Topics[0].Partitions[0]
		if p.Metadata != nil {
			metadata = *p.Metadata
		}
		return codeError(p.ErrorCode)
	})
	return metadata, err
}

// copiedMark gives the zero mark for a group that has never committed.
func (l *Log) copiedMark(ctx context.Context, group string, t *topic, shard int) (m mark, err error) {
	key := string(markKey(group, t.Name, shard))
	var latest []byte
	_, err = log.Scan(ctx, l, positionsTopic(t.Name), copiesShard, log.Oldest, func(r log.Record) error {
		if string(r.Key) == key {
			latest = r.Value
		}
		return nil
	})
	if err != nil || latest == nil {
		return m, err
	}
	if err := stored.Decode(version, latest, &m); err != nil {
		return m, fmt.Errorf("the position of group %s: %w", group, err)
	}
	if m.TopicID != t.identity() {
		return m, replaced(t.Name)
	}
	return m, nil
}

// identities gives the IDs entered in a positions topic, by topic.
func (l *Log) identities(ctx context.Context, positions string) (map[string]string, error) {
	entered := map[string]string{}
	_, err := log.Scan(ctx, l, positions, identitiesShard, log.Oldest, func(r log.Record) error {
		var id string
		if err := stored.Decode(version, r.Value, &id); err != nil {
			return fmt.Errorf("topic %s: %w", positions, err)
		}
		entered[string(r.Key)] = id
		return nil
	})
	return entered, err
}

// enter checks topics against the IDs entered, and enters new ones. Nothing depends on a capped
// topic's records, so an operator may delete it between runs.
func (l *Log) enter(ctx context.Context, positions string, topics []log.Topic, entered map[string]string) error {
	var entries []*kgo.Record
	for _, t := range topics {
		found, err := l.topic(ctx, t.Name, ever)
		if err != nil {
			return err
		}
		switch id := found.identity(); {
		case t.Capped, entered[t.Name] == id:
		case entered[t.Name] != "":
			return replaced(t.Name)
		default:
			entries = append(entries, &kgo.Record{Topic: positions, Partition: identitiesShard, Key: []byte(t.Name), Value: stored.Encode(version, id)})
		}
	}
	return l.send(ctx, entries...)
}
