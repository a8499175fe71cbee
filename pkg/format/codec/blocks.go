package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// maxExpansion is more than snappy or LZ4 can make of one byte. With it, memory follows the bytes
// that a file really has, not the sizes it declares.
const maxExpansion = 256

// blocks reads Hadoop's block framing. A block is its uncompressed length and then chunks, each
// with its compressed length, until the block is full. Lengths are four bytes, big-endian.
type blocks struct {
	source *bufio.Reader
	// expand decompresses a chunk into dst, and fails if dst is too small.
	expand func(dst, chunk []byte) (int, error)

	owed  int // bytes that the current block still lacks
	chunk bytes.Buffer
	plain []byte
}

func openSnappy(r *bufio.Reader) (io.ReadCloser, error) {
	return &steps{next: (&blocks{source: r, expand: expandSnappy}).next}, nil
}

func openLZ4(r *bufio.Reader) (io.ReadCloser, error) {
	expand := func(dst, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, dst) }
	return &steps{next: (&blocks{source: r, expand: expand}).next}, nil
}

func expandSnappy(dst, chunk []byte) (int, error) {
	size, err := s2.DecodedLen(chunk)
	if err != nil || size > len(dst) {
		return 0, s2.ErrCorrupt
	}
	_, err = s2.Decode(dst, chunk)
	return size, err
}

// next reads a block's length or a chunk. It returns io.EOF only between blocks.
func (b *blocks) next() ([]byte, error) {
	var word [4]byte
	if _, err := io.ReadFull(b.source, word[:]); err == io.EOF && b.owed > 0 {
		return nil, ErrCutShort
	} else if err != nil {
		return nil, err
	}
	length := int(binary.BigEndian.Uint32(word[:]))
	if b.owed == 0 {
		b.owed = length
		if string(word[:]) == "\x04\x22\x4d\x18" || string(word[:]) == "\xff\x06\x00\x00" {
			return nil, errors.New("it has the framing of the command-line tool, which Hive cannot read either")
		}
		return nil, nil
	}
	if length > MaxWindow {
		return nil, fmt.Errorf("a chunk declares %d bytes, and the limit is %d", length, MaxWindow)
	}
	b.chunk.Reset()
	if _, err := io.CopyN(&b.chunk, b.source, int64(length)); err != nil {
		return nil, notAtEnd(err)
	}
	room := min(b.owed, length*maxExpansion, MaxWindow)
	b.plain = slices.Grow(b.plain[:0], room)[:room]
	n, err := b.expand(b.plain, b.chunk.Bytes())
	if err != nil {
		return nil, err
	}
	b.owed -= n
	return b.plain[:n], nil
}
