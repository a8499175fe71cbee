package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// Ensure implements log.Log. It adds a positions topic to each family of topics, and refuses a
// topic that has been deleted since it was entered there. A family that has been deleted whole
// starts afresh; its earlier owners and readers go on failing.
func (l *Log) Ensure(ctx context.Context, topics ...log.Topic) error {
	families := map[string][]log.Topic{}
	for _, t := range topics {
		if err := t.Validate(); err != nil {
			return err
		}
		families[positionsTopic(t.Name)] = append(families[positionsTopic(t.Name)], t)
	}
	for _, positions := range slices.Sorted(maps.Keys(families)) {
		if err := l.ensureFamily(ctx, positions, families[positions]); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) ensureFamily(ctx context.Context, positions string, members []log.Topic) error {
	all := append(slices.Clip(members), log.Topic{Name: positions, Shards: positionsShards, Compacted: true})
	var names []string
	for _, t := range all {
		names = append(names, t.Name)
	}
	if l.known(positions) != nil {
		if err := l.confirm(ctx, positions); errors.Is(err, errReplaced) {
			l.forget(func(name string) bool { return positionsTopic(name) == positions })
		} else if err != nil {
			return err
		}
	}
	missing, brokers, err := l.describe(ctx, names...)
	if err != nil {
		return err
	}
	var entered map[string]string
	if !slices.Contains(missing, positions) {
		entered, err = l.identities(ctx, positions)
	} else {
		err = l.checkUnused(ctx, positions, members, missing)
	}
	if err != nil {
		return err
	}
	var wanted []log.Topic
	for _, t := range all {
		if !slices.Contains(missing, t.Name) {
			continue
		}
		if entered[t.Name] == "" && l.known(t.Name) == nil {
			wanted = append(wanted, t)
		} else if err := l.checkJustCreated(ctx, t.Name); err != nil {
			return err
		}
	}
	if len(wanted) > 0 {
		if err := l.create(ctx, wanted, brokers); err != nil {
			return err
		}
		if err := l.awaitTopics(ctx, l.options.patience, names...); err != nil {
			return err
		}
	}
	if err := l.check(ctx, all, names); err != nil {
		return err
	}
	return l.enter(ctx, positions, members, entered)
}

// checkUnused refuses topics that have had records, while their positions topic is missing.
func (l *Log) checkUnused(ctx context.Context, positions string, members []log.Topic, missing []string) error {
	for _, t := range members {
		if t.Capped || slices.Contains(missing, t.Name) {
			continue
		}
		for shard := range t.Shards {
			bounds, err := l.Bounds(ctx, t.Name, shard)
			if err != nil {
				return err
			}
			if bounds.End > 0 {
				return l.checkJustCreated(ctx, positions)
			}
		}
	}
	return nil
}

// checkJustCreated refuses a topic that should exist and was missing, unless another replica was
// creating it at that moment.
func (l *Log) checkJustCreated(ctx context.Context, name string) error {
	err := l.awaitTopics(ctx, time.Second, name)
	if errors.Is(err, log.ErrNoTopic) {
		return replaced(name)
	}
	return err
}

func (l *Log) awaitTopics(ctx context.Context, limit time.Duration, names ...string) error {
	for tries, began := 0, time.Now(); ; tries++ {
		missing, _, err := l.describe(ctx, names...)
		if err != nil || len(missing) == 0 {
			return err
		}
		if time.Since(began) > limit {
			return fault.Unavailablef("%w: %s, though Kafka has created it; check the brokers' health", log.ErrNoTopic, missing[0])
		}
		select {
		case <-time.After(backoff(tries / 3)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *Log) create(ctx context.Context, topics []log.Topic, brokers int) error {
	replicas := cmp.Or(l.settings.Replication, min(3, brokers))
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis = int32(l.options.patience.Milliseconds())
	for _, t := range topics {
		create := kmsg.CreateTopicsRequestTopic{Topic: t.Name, NumPartitions: int32(t.Shards), ReplicationFactor: int16(replicas)}
		for name, value := range l.topicSettings(t, replicas) {
			create.Configs = append(create.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
		}
		request.Topics = append(request.Topics, create)
	}
	return l.persist(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			switch err := codeError(t.ErrorCode); {
			case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
			case kerr.IsRetriable(err):
				return err
			default:
				return fault.Usagef("Kafka would not create topic %s (%w %s): check kafka.replication and this user's rights, or create the topic yourself",
					t.Topic, err, *cmp.Or(t.ErrorMessage, new("")))
			}
		}
		return nil
	})
}

// topicSettings leaves nothing that matters to a broker's defaults.
func (l *Log) topicSettings(t log.Topic, replicas int) map[string]string {
	settings := map[string]string{
		"cleanup.policy":                 "delete",
		"retention.bytes":                "-1",
		"compression.type":               "producer",
		"max.message.bytes":              "1048588",
		"min.insync.replicas":            strconv.Itoa(min(2, max(1, replicas-1))),
		"unclean.leader.election.enable": "false",
	}
	if t.Compacted {
		settings["cleanup.policy"], settings["retention.ms"] = "compact", "-1"
		// The newest segment is never compacted, and a restore reads all of it.
		settings["segment.bytes"] = strconv.Itoa(16 << 20)
		// A scan must not lose a key to a record that lies past the end at which it stops.
		settings["min.compaction.lag.ms"] = strconv.FormatInt((10 * time.Minute).Milliseconds(), 10)
		// Nor may a tombstone go between a scan's reading of the key's value and its reaching the end.
		settings["delete.retention.ms"] = strconv.FormatInt((24 * time.Hour).Milliseconds(), 10)
	} else if l.settings.Retention > 0 {
		settings["retention.ms"] = strconv.FormatInt(l.settings.Retention.Milliseconds(), 10)
	}
	return settings
}

func (l *Log) check(ctx context.Context, topics []log.Topic, names []string) error {
	settings, err := l.settingsOf(ctx, names...)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, want := range topics {
		if l.topics[want.Name] == nil {
			return replaced(want.Name)
		}
		have, is := *l.topics[want.Name], settings[want.Name]
		policy := l.topicSettings(want, 1)["cleanup.policy"]
		largest, _ := strconv.Atoi(is["max.message.bytes"]) // 0 if the broker does not say
		switch {
		case have.Shards != want.Shards:
			return fault.Usagef("Kafka topic %s has %d partitions, and the pipeline needs %d: restore the setting `shards`, or give the pipeline a new name", want.Name, have.Shards, want.Shards)
		case is["cleanup.policy"] != policy:
			return fault.Usagef("Kafka topic %s has cleanup.policy=%s, which would lose records: set it to %s", want.Name, is["cleanup.policy"], policy)
		case largest > 0 && largest < batchBytes:
			return fault.Usagef("Kafka topic %s has max.message.bytes=%d: raise it to %d or more", want.Name, largest, batchBytes)
		case is["unclean.leader.election.enable"] == "true":
			return fault.Usagef("Kafka topic %s has unclean.leader.election.enable=true, which would lose records: set it to false", want.Name)
		}
		have.Compacted = want.Compacted
		l.topics[want.Name] = &have
	}
	return nil
}

// settingsOf gives topics' settings, by topic.
func (l *Log) settingsOf(ctx context.Context, names ...string) (map[string]map[string]string, error) {
	var described kadm.ResourceConfigs
	err := l.persist(ctx, func(ctx context.Context) (err error) {
		described, err = l.admin.DescribeTopicConfigs(ctx, names...)
		for _, t := range described {
			if t.Err != nil {
				return fmt.Errorf("the settings of topic %s: %w", t.Name, t.Err)
			}
		}
		return err
	})
	settings := map[string]map[string]string{}
	for _, t := range described {
		settings[t.Name] = map[string]string{}
		for _, c := range t.Configs {
			settings[t.Name][c.Key] = c.MaybeValue()
		}
	}
	return settings, err
}

// Limits implements log.Log.
func (l *Log) Limits(ctx context.Context, topic string) (log.Limits, error) {
	if _, err := l.topic(ctx, topic, recently); err != nil {
		return log.Limits{}, err
	}
	settings, err := l.settingsOf(ctx, topic)
	if err != nil || settings[topic]["cleanup.policy"] == "compact" {
		return log.Limits{}, err
	}
	// No limit is -1. A setting that is missing reads as 0, which means the same here.
	millis, _ := strconv.ParseInt(settings[topic]["retention.ms"], 10, 64)
	bytes, _ := strconv.ParseInt(settings[topic]["retention.bytes"], 10, 64)
	if millis > ever.Milliseconds() {
		millis = 0
	}
	return log.Limits{Age: time.Duration(max(millis, 0)) * time.Millisecond, Bytes: max(bytes, 0)}, nil
}
