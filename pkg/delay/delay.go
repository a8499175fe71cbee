// Package delay waits between the tries of a loop.
package delay

import (
	"context"
	"time"
)

// For waits so long, unless ctx ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
