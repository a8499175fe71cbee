package ingest

import (
	"context"
	"time"

	"github.com/hivetail/hivetail/pkg/backlog"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/topics"
)

// guard keeps ingest from writing records that retention would drop unread. Rows that wait in HDFS
// are safe.
type guard struct {
	limits   map[string]log.Limits // by topic
	limitsAt time.Time
	backlogs map[guarded]backlog.Shard
	at       time.Time
	danger   error
}

type guarded struct {
	stage topics.Stage
	shard int
}

const (
	limitsPoll = time.Minute
	agePoll    = 5 * time.Second
)

// interval is how long ingest may read before it has to ask again, or 0 if nothing can be dropped.
func (g *guard) interval() (interval time.Duration) {
	for _, limits := range g.limits {
		if limits.Bytes > 0 {
			return roundLength
		}
		if share := limits.Age / 8; share > 0 && (interval == 0 || share < interval) {
			interval = share
		}
	}
	return interval
}

// retentionDanger says which stage has used up half of its topic's retention, if any has.
func (w *worker) retentionDanger(ctx context.Context) (danger, err error) {
	g := &w.guard
	stages := []topics.Stage{topics.Sink}
	if w.Pipeline.HasDedupStage() {
		stages = append(stages, topics.Dedup)
	}
	if time.Since(g.limitsAt) > limitsPoll {
		g.limits, g.limitsAt, g.backlogs = map[string]log.Limits{}, time.Now(), map[guarded]backlog.Shard{}
		for _, stage := range stages {
			topic := w.Topics.Input(stage)
			if g.limits[topic], err = w.Log.Limits(ctx, topic); err != nil {
				return nil, err
			}
		}
	}
	bySize := g.limits[w.Topics.Rows].Bytes > 0 || g.limits[w.Topics.Raw].Bytes > 0
	if !bySize && g.danger == nil && time.Since(g.at) < agePoll {
		return nil, nil
	}
	g.at, g.danger = time.Now(), nil
	for _, stage := range stages {
		topic := w.Topics.Input(stage)
		limits := g.limits[topic]
		for shard := 0; shard < w.Pipeline.Shards && limits != (log.Limits{}); shard++ {
			key := guarded{stage, shard}
			waiting, err := backlog.Measure(ctx, w.Log, w.Topics.Group(stage), topic, shard, g.backlogs[key])
			if err != nil {
				return nil, err
			}
			g.backlogs[key] = waiting
			// No record is larger, and only the oldest one's size is known.
			bytes := waiting.Records * log.MaxRecordBytes
			old := limits.Age > 0 && waiting.Records > 0 && time.Since(waiting.Written) > limits.Age/2
			if waiting.Lost || old || limits.Bytes > 0 && bytes > limits.Bytes/2 {
				g.danger = fault.Unavailablef("paused, because %s has yet to read records that take up half the retention of topic %s shard %d; see to that stage, or raise the retention", stage, topic, shard)
				return g.danger, nil
			}
		}
	}
	return nil, nil
}
