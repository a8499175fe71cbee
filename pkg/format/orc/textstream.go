package orc

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// trustedBytes is the most that is allocated on the file's word. More grows as the data arrives.
const trustedBytes = 8 << 20

// textStream is a stream of strings. Arrays share the buffers into which it decompresses, so that
// only the bytes at the end of a block are copied.
type textStream struct {
	blocks     stream
	buffer     *memory.Buffer
	read, used int  // bytes of buffer
	shared     bool // an array refers to buffer, so nothing more is written there
}

func (s *textStream) open(c *stripeColumn, kind int) {
	c.open(&s.blocks, kind)
	s.read = s.used
	s.move(0)
}

// move puts the unread bytes in a new buffer of the given size.
func (s *textStream) move(size int) {
	buffer := column.NewBuffer(size)
	if s.buffer != nil {
		copy(buffer.Bytes(), s.buffer.Bytes()[s.read:s.used])
		s.buffer.Release()
	}
	s.buffer, s.read, s.used, s.shared = buffer, 0, s.used-s.read, false
}

// take returns the next n bytes.
func (s *textStream) take(n int) (*memory.Buffer, error) {
	for s.used-s.read < n {
		if err := s.addBlock(n); err != nil {
			return nil, err
		}
	}
	if s.used+columnar.Slack < s.buffer.Len()/4 { // most streams are far shorter than a block
		s.move(s.used - s.read)
	}
	s.read, s.shared = s.read+n, true
	return memory.SliceBuffer(s.buffer, s.read-n, n), nil
}

// addBlock reads one of the blocks that are needed for wanted unread bytes.
func (s *textStream) addBlock(wanted int) error {
	stored, plain, err := s.blocks.nextBlock()
	if err != nil {
		return err
	}
	room := len(stored)
	if !plain {
		room = s.blocks.codec.blockBytes + columnar.Slack
	}
	if s.shared || s.used+room > s.buffer.Len() {
		if wanted > trustedBytes {
			wanted = min(wanted, 2*(s.used-s.read))
		}
		s.move(wanted + room)
	}
	dst, n := s.buffer.Bytes()[s.used:], len(stored)
	if plain {
		copy(dst, stored)
	} else {
		n, err = s.blocks.codec.decodeBlock(dst, stored)
	}
	s.used += n
	return err
}
