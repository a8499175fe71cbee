package linejob

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/outdir"
	"github.com/hivetail/hivetail/pkg/spill"
)

// Clean trims lines, collapses their white space, and writes each distinct line once, in the order
// of first appearance.
type Clean struct {
	Input, Output Place
	Fields        int   // if not 0, drop lines with any other number of fields
	Memory        int64 // for the whole process; more distinct lines than fit go to temporary files
	Progress      Progress
}

// Cleaned counts lines. Each one read is written, a duplicate, or dropped.
type Cleaned struct{ Read, Written, Duplicates, Dropped int64 }

// Run does the job.
func (c Clean) Run(ctx context.Context) (counts Cleaned, err error) {
	inputs, err := listInputs(ctx, c.Input)
	if err != nil {
		return counts, err
	}
	store := spill.Temporary(spill.BudgetOf(c.Memory))
	defer func() { err = errors.Join(err, store.Close()) }()
	firsts := &firstLines{store: store, seen: keyset.New(store.Space("lines"), nil)}
	defer firsts.close()
	seed := fingerprint.NewKey().Seed()

	err = outdir.Write(ctx, c.Output.FS, c.Output.Path, func(dir outdir.Dir) error {
		return dir.WriteFile(ctx, "part-00000", func(out io.Writer) error {
			err := ordered.Map(ctx, workers(c.Memory),
				func(ctx context.Context, emit func(piece) error) error {
					return readPieces(ctx, inputs, c.Progress, emit)
				},
				func(_ int, p piece) (tidied, error) { return tidy(p.Block, c.Fields, seed), nil },
				func(t tidied) error {
					defer t.release()
					counts.Read += int64(t.read)
					counts.Dropped += int64(t.read - len(t.sums))
					return firsts.add(&t, out)
				})
			if err != nil {
				return err
			}
			return firsts.finish(ctx, out)
		})
	})
	counts.Written, counts.Duplicates = firsts.written, counts.Read-counts.Dropped-firsts.written
	return counts, err
}

// firstLines writes the first appearance of each line: at once while memory lasts, and the rest
// at the end.
type firstLines struct {
	store   *spill.Store
	seen    *keyset.Set // nil once it is of no more use
	later   *overflow   // nil while seen may grow
	fresh   []int32
	written int64
}

func (f *firstLines) add(t *tidied, out io.Writer) (err error) {
	if f.later == nil && f.seen.Len() > 0 && f.seen.Bytes() > f.store.Limit() {
		f.later = newOverflow()
	}
	if f.later != nil {
		f.fresh = f.seen.Missing(t.sums, f.fresh[:0])
		return f.later.add(t, f.fresh)
	}
	if f.fresh, err = f.seen.Add(t.sums, f.fresh[:0]); err != nil {
		return err
	}
	f.written += int64(len(f.fresh))
	_, err = out.Write(t.keep(f.fresh))
	return err
}

func (f *firstLines) finish(ctx context.Context, out io.Writer) error {
	if f.later == nil {
		return nil
	}
	f.seen.Close()
	f.seen = nil
	written, err := f.later.writeFirsts(ctx, f.store, out)
	f.written += written
	return err
}

func (f *firstLines) close() {
	if f.seen != nil {
		f.seen.Close()
	}
	if f.later != nil {
		f.later.close()
	}
}

// workers is the number of cores, unless their blocks would crowd the memory. One goroutine reads
// and one writes, so more than a few would only wait.
func workers(memory int64) int {
	return int(max(min(int64(runtime.GOMAXPROCS(0)), memory/(32<<20), 8), 1))
}

// tidied are the lines of a block that pass the rules.
type tidied struct {
	read    int
	text    []byte
	starts  []int32 // of each line, and then the end of text
	sums    []fingerprint.Sum
	buffers [3]*memory.Buffer
}

func tidy(block text.Block, fields int, seed fingerprint.Seed) tidied {
	defer block.Release()
	t := tidied{read: block.Rows()}
	t.buffers[0] = column.NewBuffer(len(block.Data))
	t.buffers[1], t.starts = column.NewValues[int32](t.read + 1)
	t.buffers[2] = column.NewBuffer(t.read * fingerprint.Size)
	out, starts, sums := t.buffers[0].Bytes()[:0], append(t.starts[:0], 0), fingerprint.View(t.buffers[2].Bytes())[:0]
	start := int32(0)
	block.EachRun(func(ends []int32) {
		for _, end := range ends {
			longer, words := text.Collapse(out, block.Data[start:end], ' ')
			if start = end + 1; fields == 0 || words == fields {
				sums = append(sums, seed.Of(longer[len(out):]))
				out = append(longer, '\n')
				starts = append(starts, int32(len(out)))
			}
		}
	})
	t.text, t.starts, t.sums = out, starts, sums
	return t
}

// keep moves the chosen lines to the front of the text, and returns them.
func (t *tidied) keep(lines []int32) []byte {
	if len(lines) == len(t.sums) {
		return t.text
	}
	out := t.text[:0]
	for _, i := range lines {
		out = append(out, t.text[t.starts[i]:t.starts[i+1]]...)
	}
	return out
}

func (t *tidied) release() {
	for _, b := range t.buffers {
		b.Release()
	}
}
