package node

import (
	"context"
	"fmt"
	"time"

	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 5 * time.Second
)

// persist repeats a step for as long as a server is unavailable, or a one-shot run has patience.
func (n *Node) persist(ctx context.Context, step func(context.Context) error) error {
	began := time.Now()
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := step(ctx)
		if !fault.IsUnavailable(err) {
			return err
		}
		if n.Patience > 0 {
			left := n.Patience - time.Since(began)
			if left <= 0 {
				return n.givingUp(err)
			}
			pause = min(pause, left)
		}
		n.Logger.Warn("waiting", "error", err)
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
}

func (n *Node) givingUp(err error) error { return fmt.Errorf("gave up after %s: %w", n.Patience, err) }
