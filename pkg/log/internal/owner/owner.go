// Package owner keeps a shard's work going, in the same way for every log.
package owner

import (
	"context"
	"log/slog"
	"time"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = 5 * time.Second
)

// Repeat calls attempt until ctx ends. The pause between calls doubles while they end quickly.
func Repeat(ctx context.Context, logger *slog.Logger, attempt func() error) {
	pause := firstPause
	for ctx.Err() == nil {
		began := time.Now()
		err := attempt()
		if time.Since(began) > 2*lastPause {
			pause = firstPause
		}
		if err != nil && ctx.Err() == nil {
			logger.Warn("will try again", "in", pause, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		pause = min(2*pause, lastPause)
	}
}
