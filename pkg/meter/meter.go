// Package meter is how the services report their work, without knowing who listens.
package meter

import "time"

// Outcome is what became of a row.
type Outcome string

// A row is read, and then ends as exactly one of the others.
const (
	Read      Outcome = "read"
	Rejected  Outcome = "rejected"
	Duplicate Outcome = "duplicate"
	Loaded    Outcome = "loaded"
)

// Meter hears of one pipeline's committed work. It is safe for concurrent use.
type Meter interface {
	Rows(outcome Outcome, n int64)
	Inserted(took time.Duration)
}

// Discard is a Meter that nobody reads.
type Discard struct{}

// Rows implements Meter.
func (Discard) Rows(Outcome, int64) {}

// Inserted implements Meter.
func (Discard) Inserted(time.Duration) {}
