package render

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// Progress is a bar that counts bytes. It draws only on a terminal, and is safe for concurrent
// use. A nil Progress draws nothing.
//
// The bar's errors are dropped: failing to draw is no reason to fail the work.
type Progress struct{ bar *progressbar.ProgressBar }

// NewProgress makes a bar on out, usually standard error, which appears with the first Set.
func NewProgress(out io.Writer, label string) *Progress {
	if !IsTerminal(out) {
		return nil
	}
	return &Progress{progressbar.NewOptions64(1,
		progressbar.OptionSetWriter(out),
		progressbar.OptionSetDescription(Harmless(label)),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(24),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

// Set shows that done of total bytes are done. The total may change from call to call.
func (p *Progress) Set(done, total int64) {
	if p == nil {
		return
	}
	// A full bar would be finished for good, although the total may still grow.
	if total = max(total, done+1); total != p.bar.GetMax64() {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(done)
}

// Close removes the bar from the screen. It may be called more than once.
func (p *Progress) Close() {
	if p != nil {
		_ = p.bar.Finish()
	}
}
