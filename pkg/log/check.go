package log

import (
	"fmt"
	"regexp"

	"github.com/hivetail/hivetail/pkg/fault"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Validate refuses a topic that Kafka would, so that every log takes the same ones.
func (t Topic) Validate() error {
	if !topicName.MatchString(t.Name) || t.Name == "." || t.Name == ".." {
		return fault.Usagef("%q cannot name a topic: use up to 249 ASCII letters, digits, dots, hyphens and underscores", t.Name)
	}
	if t.Shards < 1 {
		return fault.Usagef("topic %s needs at least one shard", t.Name)
	}
	return nil
}

// InUse is the refusal to delete what a group's members are using.
func InUse(group string) error {
	return fault.Usagef("%s is still running: stop it first; one that was killed counts as running for some seconds", group)
}

// Shape describes what cannot change about a topic, for errors.
func (t Topic) Shape() string {
	if t.Compacted {
		return fmt.Sprintf("%d shards and compaction", t.Shards)
	}
	return fmt.Sprintf("%d shards and no compaction", t.Shards)
}
