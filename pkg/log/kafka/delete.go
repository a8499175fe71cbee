package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// Delete implements log.Log. The positions topic goes last, so that a deletion that is cut short
// leaves a pipeline that refuses to run.
func (l *Log) Delete(ctx context.Context, topics, groups []string) error {
	for _, group := range groups {
		if active, err := l.Active(ctx, group); err != nil {
			return err
		} else if active {
			return log.InUse(group)
		}
	}
	var positions []string
	for _, name := range topics {
		if !slices.Contains(positions, positionsTopic(name)) {
			positions = append(positions, positionsTopic(name))
		}
	}
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return l.deleteGroups(ctx, groups) },
		func(ctx context.Context) error { return l.deleteTopics(ctx, topics) },
		func(ctx context.Context) error { return l.deleteTopics(ctx, positions) },
	} {
		if err := l.persist(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) deleteGroups(ctx context.Context, groups []string) error {
	responses, err := l.admin.DeleteGroups(ctx, groups...)
	for _, r := range responses {
		if errors.Is(r.Err, kerr.NonEmptyGroup) {
			// A group whose last member left during a rebalance is not empty until that has ended.
			return fault.Unavailablef("%s", log.InUse(r.Group))
		} else if r.Err != nil && !errors.Is(r.Err, kerr.GroupIDNotFound) {
			return fmt.Errorf("deleting group %s: %w", r.Group, r.Err)
		}
	}
	return err
}

// deleteTopics succeeds once a broker no longer lists the topics.
func (l *Log) deleteTopics(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	responses, err := l.admin.DeleteTopics(ctx, names...)
	if err != nil {
		return err
	}
	for _, r := range responses {
		if r.Err != nil && !isUnknownTopic(r.Err) {
			return fmt.Errorf("deleting topic %s: %w", r.Topic, r.Err)
		}
	}
	l.forget(func(name string) bool { return slices.Contains(names, name) })
	missing, _, err := l.describe(ctx, names...)
	if err == nil && len(missing) < len(names) {
		return errors.New("the topics are still being deleted")
	}
	return err
}
