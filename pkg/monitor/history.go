package monitor

import (
	"math"
	"slices"
	"time"

	"github.com/hivetail/hivetail/pkg/status"
	"github.com/hivetail/hivetail/pkg/topics"
)

const (
	historySpan = 15 * time.Minute
	// historyStep is the least time between kept readings, however often someone asks.
	historyStep = 2 * time.Second
	// rateWindow evens out the stages' commits.
	rateWindow = 10 * time.Second
)

// Point is a pipeline at one time.
type Point struct {
	At         time.Time                `json:"at"`
	LagSeconds map[topics.Stage]float64 `json:"lag_seconds"`
	Rates      *Flow                    `json:"rows_per_second,omitempty"` // nil for the first
}

// Flow is a figure for each thing that happens to rows.
type Flow struct {
	Read      float64 `json:"read"`
	Rejected  float64 `json:"rejected"`
	Duplicate float64 `json:"duplicate"`
	Passed    float64 `json:"passed_dedup"`
	Loaded    float64 `json:"loaded"`
}

// history is the recent readings of a pipeline, oldest first.
type history struct {
	stages []topics.Stage
	marks  []status.Mark
	totals []Flow // at each mark
	total  Flow   // since the first reading; unlike the status's rows it never falls
}

// add judges a reading by the earlier ones, and keeps it.
func (h *history) add(previous, reading *status.Pipeline) {
	if previous == nil {
		for _, stage := range reading.Stages {
			h.stages = append(h.stages, stage.Stage)
		}
	} else {
		h.total.addGrowth(previous.Partitions, reading.Partitions)
	}
	old := 0
	for old < len(h.marks) && reading.At.Sub(h.marks[old].At) > historySpan {
		old++
	}
	h.marks, h.totals = slices.Delete(h.marks, 0, old), slices.Delete(h.totals, 0, old)
	// A reading taken a moment ago shows no trend.
	settled := len(h.marks)
	if settled > 0 && reading.At.Sub(h.marks[settled-1].At) < historyStep {
		settled--
	}
	reading.Judge(h.marks[:settled])
	if settled == len(h.marks) {
		h.marks, h.totals = append(h.marks, reading.Mark()), append(h.totals, h.total)
	}
}

// addGrowth counts the rows that the partitions have gained. A replaced one has begun again from 0.
func (f *Flow) addGrowth(before, after []status.Partition) {
	var byName map[string]*status.Partition
	for i := range after {
		now, then := &after[i], new(status.Partition)
		var namesake *status.Partition
		if i < len(before) && before[i].Name == now.Name {
			namesake = &before[i]
		} else {
			if byName == nil {
				byName = make(map[string]*status.Partition, len(before))
				for j := range before {
					byName[before[j].Name] = &before[j]
				}
			}
			namesake = byName[now.Name]
		}
		if namesake != nil && slices.Contains(now.Generations, namesake.Generations[0]) {
			then = namesake
		}
		adopted := now.Adopted - then.Adopted // these did not flow
		f.Read += growth(then.Rows.Read+adopted, now.Rows.Read)
		f.Rejected += growth(then.Rows.Rejected, now.Rows.Rejected)
		f.Duplicate += growth(then.Rows.Duplicate, now.Rows.Duplicate)
		f.Passed += growth(then.Passed+adopted, now.Passed)
		f.Loaded += growth(then.Rows.Loaded+adopted, now.Rows.Loaded)
	}
}

func growth(then, now int64) float64 { return float64(max(now-then, 0)) }

func (h *history) points() []Point {
	points := make([]Point, len(h.marks))
	from := 0
	for i, mark := range h.marks {
		points[i] = Point{At: mark.At.Truncate(time.Millisecond), LagSeconds: map[topics.Stage]float64{}}
		for j, stage := range h.stages {
			points[i].LagSeconds[stage] = hundredths(mark.Stages[j].Seconds)
		}
		if i == 0 {
			continue
		}
		for from+1 < i && mark.At.Sub(h.marks[from+1].At) >= rateWindow {
			from++
		}
		then, now, seconds := h.totals[from], h.totals[i], mark.At.Sub(h.marks[from].At).Seconds()
		rate := func(then, now float64) float64 { return hundredths((now - then) / seconds) }
		points[i].Rates = &Flow{
			Read: rate(then.Read, now.Read), Rejected: rate(then.Rejected, now.Rejected), Duplicate: rate(then.Duplicate, now.Duplicate),
			Passed: rate(then.Passed, now.Passed), Loaded: rate(then.Loaded, now.Loaded),
		}
	}
	return points
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
