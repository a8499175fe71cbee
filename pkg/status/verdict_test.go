package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/backlog"
	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/progress"
	"github.com/hivetail/hivetail/pkg/topics"
)

func TestWhatOneReadingShows(t *testing.T) {
	now := time.Now()
	ago := func(seconds int64) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	waits := func(s *shardState, seconds int64) {
		s.backlogs[topics.Sink] = backlog.Shard{Records: 3, Seen: ago(seconds), Written: ago(seconds)}
	}
	ingest := control.Worker{Stage: topics.Ingest}
	for name, c := range map[string]struct {
		arrange func(*shardState, *control.State)
		verdict Verdict
		blocked topics.Stage
		lag     float64
	}{
		"idle":      {func(*shardState, *control.State) {}, CaughtUp, "", 0},
		"never run": {func(_ *shardState, c *control.State) { c.Manifest = nil }, Stalled, "", 0},
		"new rows after a quiet hour": {func(s *shardState, _ *control.State) {
			waits(s, 2)
			s.moved[topics.Sink] = ago(3600)
		}, CaughtUp, "", 2},
		"a slow sink": {func(s *shardState, _ *control.State) {
			waits(s, 100)
			s.moved[topics.Sink] = ago(1)
		}, FallingBehind, "", 100},
		"no sink":   {func(s *shardState, _ *control.State) { waits(s, 100) }, Stalled, topics.Sink, 100},
		"no ingest": {func(s *shardState, _ *control.State) { s.progress.Pulse.At = ago(50) }, Stalled, topics.Ingest, 50},
		"an ingest that ended before its first pulse": {func(s *shardState, c *control.State) {
			s.progress.Pulse = progress.Pulse{}
			c.Health[ingest] = control.Health{Since: ago(50)}
		}, Stalled, topics.Ingest, 50},
		"an ingest held up by the sink": {func(s *shardState, _ *control.State) {
			waits(s, 100)
			s.progress.Pulse.At = ago(50)
		}, Stalled, topics.Sink, 100},
		"an error goes before silence": {func(s *shardState, c *control.State) {
			waits(s, 100)
			c.Health[ingest] = control.Health{Error: "no NameNode"}
		}, Stalled, topics.Ingest, 100},
		"records lost to retention": {func(s *shardState, _ *control.State) {
			s.backlogs[topics.Sink] = backlog.Shard{Records: 3, Lost: true}
		}, Stalled, topics.Sink, 0},
		"a swap that is not done": {func(s *shardState, _ *control.State) {
			s.jobs["g"] = job{Phase: "replacing", since: ago(50)}
		}, Stalled, topics.Sink, 50},
		"a swap that waits for the rows of a held partition": {func(s *shardState, _ *control.State) {
			s.jobs["g"] = job{Phase: jobLoading, since: ago(50)}
		}, CaughtUp, "", 0},
		"paused": {func(s *shardState, c *control.State) {
			waits(s, 100)
			s.progress.Pulse.At, c.Paused = ago(50), true
		}, Paused, "", 100},
	} {
		t.Run(name, func(t *testing.T) {
			tracker := NewTracker(nil, topics.Set{}, &config.Pipeline{Name: "p", Shards: 1})
			tracker.shards[0].progress.Pulse.At = ago(5)
			state := control.State{Manifest: &control.Manifest{}, Health: map[control.Worker]control.Health{}}
			c.arrange(tracker.shards[0], &state)
			p := tracker.summarize(state, now)
			require.Equal(t, []any{c.verdict, c.blocked, c.lag}, []any{p.Verdict, p.Blocked, p.LagSeconds})
		})
	}
}

func TestTheTrend(t *testing.T) {
	// Each case gives ingest's and the sink's lag at a second, and whether the sink is down. Readings are 5 s apart.
	for name, c := range map[string]struct {
		at     func(second int64) (ingest, sink Lag, down bool)
		second int64
		want   Verdict
	}{
		"a backfill, whose lag and later queues grow": {func(s int64) (Lag, Lag, bool) {
			if s < 50 {
				return Lag{BacklogBytes: 10, Seconds: 0.3}, Lag{}, false
			}
			return Lag{BacklogBytes: 1e6 - s, Seconds: float64(s - 50)}, Lag{Records: s, Seconds: float64(s - 50)}, false
		}, 60, CatchingUp},
		"more arrives than is read": {func(s int64) (Lag, Lag, bool) {
			return Lag{BacklogBytes: s * 100, Seconds: float64(s) / 2}, Lag{Records: 1000 - s, Seconds: float64(s) / 2}, false
		}, 60, FallingBehind},
		"a slow sink": {func(s int64) (Lag, Lag, bool) {
			return Lag{BacklogBytes: 1000 - s, Seconds: 0.3}, Lag{Records: s, Seconds: float64(s) / 2}, false
		}, 60, FallingBehind},
		"just after an outage": {func(s int64) (Lag, Lag, bool) {
			if s < 60 {
				return Lag{}, Lag{Records: s * 10, Seconds: float64(s)}, true
			}
			return Lag{}, Lag{Records: 600 - s, Seconds: 70 - float64(s)/5}, false
		}, 65, CatchingUp},
		"a gain that is long past": {func(s int64) (Lag, Lag, bool) {
			if s < 20 {
				return Lag{}, Lag{Records: 9000, Seconds: 900}, false
			}
			return Lag{}, Lag{Records: s, Seconds: float64(s)}, false
		}, 60, FallingBehind},
	} {
		t.Run(name, func(t *testing.T) {
			var marks []Mark
			var p *Pipeline
			for second := int64(0); second <= c.second; second += 5 {
				ingest, sink, down := c.at(second)
				p = &Pipeline{At: time.Unix(second, 0), Started: true, LagSeconds: max(ingest.Seconds, sink.Seconds), Stages: []Stage{{Lag: ingest}, {Lag: sink}}}
				if down {
					p.Blocked = topics.Sink
				}
				p.Verdict = p.firstVerdict()
				p.Judge(marks)
				marks = append(marks, p.Mark())
			}
			require.Equal(t, c.want, p.Verdict)
		})
	}
}

func TestTheWorstComeFirst(t *testing.T) {
	pipelines := []*Pipeline{
		{Name: "fine", Verdict: CaughtUp, LagSeconds: 0.1}, {Name: "fine too", Verdict: CaughtUp, LagSeconds: 0.9},
		{Name: "paused", Verdict: Paused, LagSeconds: 900}, {Name: "gaining", Verdict: CatchingUp, LagSeconds: 90},
		{Name: "losing", Verdict: FallingBehind, LagSeconds: 20}, {Name: "held", Verdict: CaughtUp, Held: 1}, {Name: "stalled", Verdict: Stalled},
	}
	Sort(pipelines)
	var names []string
	for _, p := range pipelines {
		names = append(names, p.Name)
	}
	require.Equal(t, []string{"stalled", "held", "losing", "gaining", "paused", "fine", "fine too"}, names)
}
