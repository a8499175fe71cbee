package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

const (
	history   = 32 << 10  // how far back a match can reach
	outputRun = 128 << 10 // what one step decodes at most
	// overrun is what the last match may write past a run: its length, rounded up to whole moves.
	overrun = 258 + 32
	// lookahead is the input that a step may read unchecked. The longest block header is shorter.
	lookahead = 1024
)

var errCorrupt = errors.New("the compressed data is corrupt")

// inflater decodes DEFLATE, RFC 1951. One gzip file can use only one core, so this loop bounds how
// fast it loads, and the Go libraries' loops, which take their input a byte at a time, are too slow.
type inflater struct {
	source *bufio.Reader // with room for lookahead
	bit    int           // the bits already taken from the source's next byte
	tail   [2 * lookahead]byte

	inBlock, final      bool
	stored              int // bytes left of a stored block
	fixedTables         bool
	literals, distances table

	written int // how much of window is this stream's output
	window  [history + outputRun + overrun]byte
}

func (f *inflater) reset() { f.bit, f.inBlock, f.final, f.stored, f.written = 0, false, false, 0, 0 }

// step returns some output, perhaps none, which is valid until the next call. At the stream's end
// it returns io.EOF, and leaves the source at the following byte.
func (f *inflater) step() ([]byte, error) {
	if f.written >= history+outputRun {
		f.written = copy(f.window[:], f.window[f.written-history:f.written])
	}
	from := f.written
	if f.stored > 0 {
		n, err := io.ReadFull(f.source, f.window[from:min(from+f.stored, history+outputRun)])
		f.written, f.stored = from+n, f.stored-n
		return f.window[from:f.written], notAtEnd(err)
	}
	if f.final && !f.inBlock {
		if _, err := f.source.Discard((f.bit + 7) / 8); err != nil {
			return nil, ErrCutShort
		}
		return nil, io.EOF
	}

	in, err := f.source.Peek(max(f.source.Buffered(), lookahead))
	available := len(in)
	if err == io.EOF { // zeros follow, and reading into them is noticed below
		clear(f.tail[copy(f.tail[:], in):])
		in = f.tail[:]
	} else if err != nil {
		return nil, err
	}
	r := bitReader{in, f.bit}
	var ok bool
	if f.inBlock {
		ok = f.decode(&r)
	} else {
		ok = f.readHeader(&r)
	}
	if r.at > 8*available {
		return nil, ErrCutShort
	} else if !ok {
		return nil, errCorrupt
	}
	f.bit = r.at % 8
	_, err = f.source.Discard(r.at / 8)
	return f.window[from:f.written], err
}

type bitReader struct {
	in []byte
	at int // in bits
}

func (r *bitReader) peek() uint64 { return binary.LittleEndian.Uint64(r.in[r.at/8:]) >> (r.at % 8) }

func (r *bitReader) take(count int) int {
	value := r.peek() & (1<<count - 1)
	r.at += count
	return int(value)
}

func (f *inflater) readHeader(r *bitReader) bool {
	f.final = r.take(1) == 1
	switch r.take(2) {
	case 0:
		r.at = (r.at + 7) &^ 7
		f.stored = r.take(16)
		return f.stored^r.take(16) == 0xffff
	case 1:
		f.inBlock = true
		return f.fixedTables || f.buildFixedTables()
	case 2:
		f.inBlock, f.fixedTables = true, false
		return f.readTables(r)
	}
	return false
}

func (f *inflater) buildFixedTables() bool {
	var lengths [288 + 32]uint8
	s := 0
	for _, run := range [...]struct {
		end    int
		length uint8
	}{{144, 8}, {256, 9}, {280, 7}, {288, 8}, {len(lengths), 5}} {
		for ; s < run.end; s++ {
			lengths[s] = run.length
		}
	}
	f.fixedTables = true
	return f.buildTables(lengths[:288], lengths[288:])
}

func (f *inflater) buildTables(literals, distances []uint8) bool {
	return f.literals.build(literals, literalRoot, literalOrLength) && f.distances.build(distances, distanceRoot, distance)
}

func (f *inflater) readTables(r *bitReader) bool {
	literals := 257 + r.take(5)
	total := literals + 1 + r.take(5)
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var codeLengths [len(order)]uint8
	for _, s := range order[:4+r.take(4)] {
		codeLengths[s] = uint8(r.take(3))
	}
	codes := &f.distances // free until the lengths are known
	if literals > 286 || total-literals > 30 || !codes.build(codeLengths[:], lengthsRoot, codeLength) {
		return false
	}
	lengths := make([]uint8, 0, 512)
	for len(lengths) < total {
		entry := codes[r.peek()%(1<<lengthsRoot)]
		r.at += int(entry & 63)
		length, times := uint8(entry>>16), 1
		switch {
		case entry&isInvalid != 0 || length == 16 && len(lengths) == 0:
			return false
		case length == 16:
			length, times = lengths[len(lengths)-1], 3+r.take(2)
		case length == 17:
			length, times = 0, 3+r.take(3)
		case length == 18:
			length, times = 0, 11+r.take(7)
		}
		for range times {
			lengths = append(lengths, length)
		}
	}
	return len(lengths) == total && f.buildTables(lengths[:literals], lengths[literals:])
}
