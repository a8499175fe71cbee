package orc

import (
	"encoding/binary"
)

const minRun = 3 // the length of the shortest run of repeated values

// byteRuns decodes run-length encoded bytes.
type byteRuns struct {
	queue[byte]
	in stream
}

func (r *byteRuns) open(c *stripeColumn, kind int) {
	c.open(&r.in, kind)
	r.reset()
}

func (r *byteRuns) peek(n int) ([]byte, error) { return r.fill(n, r.decodeRun) }

func (r *byteRuns) next(n int) ([]byte, error) {
	values, err := r.peek(n)
	r.read += len(values)
	return values, err
}

func (r *byteRuns) decodeRun() error {
	head, err := r.in.take(2)
	if err != nil {
		return err
	}
	control, first := int(int8(head[0])), head[1]
	if control >= 0 {
		repeat(r.extend(control+minRun), first)
		return nil
	}
	rest, err := r.in.take(-control - 1)
	r.items = append(append(r.items, first), rest...)
	return err
}

func repeat[T any](out []T, value T) {
	for i := range out {
		out[i] = value
	}
}

// flagRuns decodes booleans, which are the bits of byteRuns, as a byte each.
type flagRuns struct {
	queue[byte]
	packed byteRuns
}

func (r *flagRuns) open(c *stripeColumn, kind int) {
	r.packed.open(c, kind)
	r.reset()
}

func (r *flagRuns) peek(n int) ([]byte, error) {
	return r.fill(n, func() error {
		packed, err := r.packed.next((n - len(r.unread()) + 7) / 8)
		out := r.extend(8 * len(packed))
		for i, b := range packed {
			// The product has bit j of b as the top bit of byte 7-j.
			binary.LittleEndian.PutUint64(out[8*i:], uint64(b)*0x8040201008040201>>7&0x0101010101010101)
		}
		return err
	})
}

func (r *flagRuns) next(n int) ([]byte, error) {
	flags, err := r.peek(n)
	r.read += len(flags)
	return flags, err
}
