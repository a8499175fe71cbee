package linejob

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/hivetail/hivetail/pkg/fingerprint"
	"github.com/hivetail/hivetail/pkg/keyset"
	"github.com/hivetail/hivetail/pkg/spill"
)

const (
	// parts is how many times more distinct lines an overflow takes than fit in memory, before its
	// sets spill in their turn.
	parts = 64
	// judgedAtOnce fingerprints go to a set in one call.
	judgedAtOnce = 1 << 14
)

// overflow holds back the lines that come once memory is full. Looking each one up on disk would cost
// a read for every repeat. Instead their fingerprints are dealt into parts, which are judged one at
// a time in memory, so the disk is only ever read in sequence.
type overflow struct {
	// blocks has, for each: two lengths, the part of each line, and the lines.
	blocks *tape
	// parts has fingerprints and, once judged, a byte for each that is 1 for a first appearance.
	parts  [parts]*tape
	buffer []byte
}

func newOverflow() *overflow {
	o := &overflow{blocks: newTape()}
	for i := range o.parts {
		o.parts[i] = newTape()
	}
	return o
}

// add takes the chosen lines of a block.
func (o *overflow) add(t *tidied, lines []int32) error {
	text := t.keep(lines)
	o.buffer = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(o.buffer[:0], uint32(len(lines))), uint32(len(text)))
	for _, i := range lines {
		part := t.sums[i][1] % parts
		o.buffer = append(o.buffer, byte(part))
		o.parts[part].write(fingerprint.Bytes(t.sums[i : i+1]))
	}
	o.blocks.write(o.buffer)
	o.blocks.write(text)
	return o.failure()
}

func (o *overflow) failure() error { return cmp.Or(failureOf(o.blocks), failureOf(o.parts[:]...)) }

// writeFirsts writes the first appearance of each line, in order, and counts those.
func (o *overflow) writeFirsts(ctx context.Context, store *spill.Store, out io.Writer) (written int64, err error) {
	for part := range o.parts {
		if err := o.judge(ctx, store, part); err != nil {
			return 0, err
		}
	}
	o.blocks.rewind()
	for lengths := make([]byte, 8); len(o.blocks.read(lengths)) > 0; {
		lines, size := int(binary.LittleEndian.Uint32(lengths)), int(binary.LittleEndian.Uint32(lengths[4:]))
		o.buffer = slices.Grow(o.buffer[:0], lines+size)[:lines+size]
		if len(o.blocks.read(o.buffer)) < lines+size {
			o.blocks.err = cmp.Or(o.blocks.err, io.ErrUnexpectedEOF)
			break
		}
		partOf, text := o.buffer[:lines], o.buffer[lines:]
		kept := text[:0]
		for line := range bytes.Lines(text) {
			if o.parts[partOf[0]].readByte() == 1 {
				kept, written = append(kept, line...), written+1
			}
			partOf = partOf[1:]
		}
		if _, err := out.Write(kept); err != nil {
			return 0, err
		}
		if err := cmp.Or(ctx.Err(), o.failure()); err != nil {
			return 0, err
		}
	}
	return written, o.failure()
}

// judge replaces a part's fingerprints with their verdicts.
func (o *overflow) judge(ctx context.Context, store *spill.Store, part int) error {
	sums, verdicts := o.parts[part], newTape()
	defer sums.close()
	o.parts[part] = verdicts
	seen := keyset.NewScratch(store, fmt.Sprint("part/", part))
	defer seen.Close()

	buffer, firsts := make([]fingerprint.Sum, judgedAtOnce), make([]byte, judgedAtOnce)
	var fresh []int32
	for sums.rewind(); ctx.Err() == nil; {
		batch := fingerprint.View(sums.read(fingerprint.Bytes(buffer)))
		if len(batch) == 0 {
			break
		}
		var err error
		if fresh, err = seen.Add(batch, fresh[:0]); err != nil {
			return err
		}
		clear(firsts)
		for _, i := range fresh {
			firsts[i] = 1
		}
		verdicts.write(firsts[:len(batch)])
	}
	verdicts.rewind()
	return cmp.Or(ctx.Err(), failureOf(sums, verdicts))
}

func (o *overflow) close() {
	o.blocks.close()
	for _, part := range o.parts {
		part.close()
	}
}
