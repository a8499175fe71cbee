package orc

import (
	"encoding/binary"
	"slices"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/block"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

const (
	headerBytes     = 3        // before each block of a compressed stream
	plainBlockBytes = 64 << 10 // the step through a stream that is not compressed
	// wordSlack is the room behind a stream's bytes, so that a word can be loaded at any of them.
	wordSlack = 8
)

func endsEarly() error { return columnar.Damagedf("a stream ends before its last value") }

// codec is a file's compression.
type codec struct {
	decode     block.Decoder // nil for none
	blockBytes int
}

// header gives the stored size of a block, and whether it is stored as it is.
func header(b []byte) (size int, plain bool) {
	return (int(b[0]) | int(b[1])<<8 | int(b[2])<<16) >> 1, b[0]&1 == 1
}

// decodeBlock needs room for a whole block in dst, and is faster with some more.
func (c codec) decodeBlock(dst, src []byte) (int, error) {
	n, err := c.decode(dst, src)
	if err != nil {
		return 0, columnar.Damagedf("%v", err)
	}
	if n > c.blockBytes {
		return 0, columnar.Damagedf("a block holds more than its declared size")
	}
	return n, nil
}

// appendBlock adds the content of a block to dst.
func (c codec) appendBlock(dst, src []byte, plain bool) ([]byte, error) {
	if !plain {
		// Most streams are far shorter than a block, so they do not keep room for one.
		scratch := column.NewBuffer(c.blockBytes)
		defer scratch.Release()
		n, err := c.decodeBlock(scratch.Bytes(), src)
		if err != nil {
			return nil, err
		}
		src = scratch.Bytes()[:n]
	}
	return append(slices.Grow(dst, len(src)+wordSlack), src...), nil
}

// readMetadata reads and decompresses a footer.
func (c codec) readMetadata(in format.Input, offset, size int64) ([]byte, error) {
	if size > columnar.MaxFooterBytes && size <= in.Size {
		return nil, columnar.TooLarge("a footer", columnar.MaxFooterBytes)
	}
	stored, err := columnar.ReadAt(in, offset, size)
	if err != nil || c.decode == nil {
		return stored, err
	}
	var message []byte
	for len(stored) > 0 {
		if len(stored) < headerBytes {
			return nil, badMetadata()
		}
		size, plain := header(stored)
		if stored = stored[headerBytes:]; size > len(stored) {
			return nil, badMetadata()
		}
		if message, err = c.appendBlock(message, stored[:size], plain); err != nil {
			return nil, err
		}
		if stored = stored[size:]; len(message) > columnar.MaxFooterBytes {
			return nil, columnar.TooLarge("a footer", columnar.MaxFooterBytes)
		}
	}
	return message, nil
}

// stream is the decompressed bytes of one of a stripe's streams.
type stream struct {
	queue[byte]
	section *columnar.Section // nil if the stripe has no such stream
	codec   codec
}

func (s *stream) reset(section *columnar.Section, c codec) {
	s.section, s.codec = section, c
	s.queue.reset()
}

func (s *stream) exhausted() bool { return s.section == nil || s.section.Len() == 0 }

// nextBlock returns the next block as it is stored.
func (s *stream) nextBlock() (stored []byte, plain bool, err error) {
	if s.exhausted() {
		return nil, false, endsEarly()
	}
	size, plain := int(min(plainBlockBytes, s.section.Len())), true
	if s.codec.decode != nil {
		head, err := s.takeStored(headerBytes)
		if err != nil {
			return nil, false, err
		}
		size, plain = header(head)
	}
	stored, err = s.takeStored(size)
	return stored, plain, err
}

func (s *stream) takeStored(n int) ([]byte, error) {
	if int64(n) > s.section.Len() {
		return nil, endsEarly()
	}
	stored, err := s.section.Peek(n)
	s.section.Discard(len(stored))
	return stored, err
}

// window returns the unread bytes: at least n, unless the stream has fewer left.
func (s *stream) window(n int) ([]byte, error) {
	for len(s.unread()) < n && !s.exhausted() {
		stored, plain, err := s.nextBlock()
		if err != nil {
			return nil, err
		}
		s.compact()
		if s.items, err = s.codec.appendBlock(s.items, stored, plain); err != nil {
			return nil, err
		}
	}
	return s.unread(), nil
}

// take returns the next n bytes, which are valid until the stream's next use.
func (s *stream) take(n int) ([]byte, error) {
	if len(s.items)-s.read < n {
		if unread, err := s.window(n); err != nil {
			return nil, err
		} else if len(unread) < n {
			return nil, endsEarly()
		}
	}
	return s.advance(n), nil
}

func (s *stream) varint() (uint64, error) {
	unread, err := s.window(binary.MaxVarintLen64)
	if err != nil {
		return 0, err
	}
	v, n := binary.Uvarint(unread)
	if n <= 0 {
		return 0, endsEarly()
	}
	s.read += n
	return v, nil
}

// queue holds what has been decoded and not yet used.
type queue[T any] struct {
	items []T
	read  int
}

func (q *queue[T]) reset()      { q.items, q.read = q.items[:0], 0 }
func (q *queue[T]) unread() []T { return q.items[q.read:] }

func (q *queue[T]) advance(n int) []T {
	q.read += n
	return q.items[q.read-n : q.read]
}

func (q *queue[T]) compact() {
	if q.read > 0 {
		q.items, q.read = q.items[:copy(q.items, q.unread())], 0
	}
}

// extend adds n items for the caller to set.
func (q *queue[T]) extend(n int) []T {
	q.items = slices.Grow(q.items, n)[:len(q.items)+n]
	return q.items[len(q.items)-n:]
}

// fill calls decodeRun until n items are unread, and returns those.
func (q *queue[T]) fill(n int, decodeRun func() error) ([]T, error) {
	for len(q.unread()) < n {
		q.compact()
		if err := decodeRun(); err != nil {
			return nil, err
		}
	}
	return q.unread()[:n], nil
}
