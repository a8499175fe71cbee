package status

import (
	"slices"
	"time"
)

// Verdict says in a word whether ClickHouse keeps up. Held partitions do not count in it.
type Verdict string

// The verdicts, from the worst to the best.
const (
	Unknown       Verdict = "unknown" // the log cannot be read
	Stalled       Verdict = "stalled"
	FallingBehind Verdict = "falling_behind"
	CatchingUp    Verdict = "catching_up"
	Paused        Verdict = "paused"
	CaughtUp      Verdict = "caught_up"
)

// Verdicts lists those that a reading of the log can give.
func Verdicts() []Verdict { return []Verdict{Stalled, FallingBehind, CatchingUp, Paused, CaughtUp} }

const (
	// tolerated is the lag, in seconds, from which a stage counts as behind.
	tolerated = 10
	// TrendWindow is how far back Judge looks.
	TrendWindow = 30 * time.Second
)

// firstVerdict is what one reading shows. A pipeline that is behind is taken to be falling behind
// until Judge sees it gain.
func (p *Pipeline) firstVerdict() Verdict {
	switch {
	case p.Paused:
		return Paused
	case p.Blocked != "" || !p.Started:
		return Stalled
	case p.LagSeconds < tolerated:
		return CaughtUp
	default:
		return FallingBehind
	}
}

// Mark is what Judge needs of an earlier reading.
type Mark struct {
	At      time.Time
	Working bool  // neither stalled nor paused
	Stages  []Lag // as in Pipeline.Stages
}

// Mark keeps the reading for a later one's Judge.
func (p *Pipeline) Mark() Mark {
	m := Mark{At: p.At, Working: p.Verdict != Stalled && p.Verdict != Paused, Stages: make([]Lag, len(p.Stages))}
	for i, stage := range p.Stages {
		m.Stages[i] = stage.Lag
	}
	return m
}

// Judge tells CatchingUp from FallingBehind by earlier readings, oldest first.
//
// Lag alone cannot: in a backfill it grows until the last row is in. So it also looks at the queue
// of the first stage that is behind, which is where new data piles up. The later stages' queues grow
// whenever that one is worked off fast.
func (p *Pipeline) Judge(earlier []Mark) {
	if p.Verdict != FallingBehind || len(earlier) == 0 {
		return
	}
	first := slices.IndexFunc(p.Stages, func(s Stage) bool { return s.Seconds >= tolerated })
	// The trend begins once the queue is there and is being worked on.
	from := len(earlier) - 1
	for from > 0 && earlier[from].Working {
		m := earlier[from-1]
		if p.At.Sub(m.At) > TrendWindow || !m.Working || m.Stages[first].Seconds < tolerated/2 {
			break
		}
		from--
	}
	then, now := earlier[from].Stages[first], p.Stages[first].Lag
	if now.BacklogBytes < then.BacklogBytes || now.Records < then.Records || now.Seconds < then.Seconds {
		p.Verdict = CatchingUp
	}
}

// urgency is lower for what needs a person sooner.
func (p *Pipeline) urgency() int {
	switch {
	case p.Error != "" || p.Verdict == Stalled:
		return 0
	case p.Held > 0:
		return 1
	default:
		return 2 + slices.Index(Verdicts(), p.Verdict)
	}
}

// shownLag keeps the pipelines that are caught up from changing places at every reading.
func (p *Pipeline) shownLag() float64 {
	if p.Verdict == CaughtUp {
		return 0
	}
	return p.LagSeconds
}
