package node

import (
	"sync/atomic"
	"time"

	"github.com/hivetail/hivetail/pkg/meter"
)

// tally is a pipeline's meter in this process. It keeps what a one-shot run's summary needs.
type tally struct {
	loaded, duplicate atomic.Int64
	next              meter.Meter
}

func (t *tally) Rows(outcome meter.Outcome, n int64) {
	switch outcome {
	case meter.Loaded:
		t.loaded.Add(n)
	case meter.Duplicate:
		t.duplicate.Add(n)
	}
	t.next.Rows(outcome, n)
}

func (t *tally) Inserted(took time.Duration) { t.next.Inserted(took) }
