package record

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
)

// Stream joins bodies into one Arrow IPC stream, passing their buffers on as they are. It makes
// many small writes, so give it a buffered writer.
type Stream struct {
	to      io.Writer
	fields  []arrow.Field
	pending pieces
}

// NewStream starts a stream of bodies with these fields, usually those of the first.
func NewStream(to io.Writer, fields []arrow.Field) *Stream {
	fields = slices.Clone(fields)
	for i := range fields {
		if fields[i].Type.ID() == arrow.DICTIONARY {
			fields[i].Type = largeDictionary
		}
	}
	return &Stream{to: to, fields: fields, pending: pieces{schemaMessage(fields)}}
}

// Fits reports whether a body can join a stream with these fields: it has the same columns, though
// text may be a dictionary in one and plain in the other.
func (b Body) Fits(fields []arrow.Field) bool {
	plain := func(t arrow.DataType) arrow.DataType {
		if t.ID() == arrow.DICTIONARY {
			return arrow.BinaryTypes.String
		}
		return t
	}
	return slices.EqualFunc(b, fields, func(c Column, f arrow.Field) bool {
		return c.Field.Name == f.Name && arrow.TypeEqual(plain(c.Field.Type), plain(f.Type))
	})
}

// Write adds a body that Fits.
func (s *Stream) Write(body Body) error {
	if !body.Fits(s.fields) {
		return fmt.Errorf("a record with the columns %v cannot join a stream of %v", body.Fields(), s.fields)
	}
	body = slices.Clone(body)
	for i, field := range s.fields {
		c := &body[i]
		if c.Field.Type.ID() != field.Type.ID() {
			convert := c.AsDictionary
			if c.IsDictionary() {
				convert = c.AsPlain
			}
			converted, err := convert()
			if err != nil {
				return err
			}
			defer converted.Release()
			*c = converted
		}
		if c.hasSmallIndexes() {
			wide := column.Convert[uint16](c.values.buffers[1].bytes)
			defer wide.Release()
			c.values.buffers = []buffer{c.values.buffers[0], {uncompressed, wide.Bytes()}}
		}
	}
	return s.flush(body.appendBatch(s.pending))
}

// Close ends the stream.
func (s *Stream) Close() error { return s.flush(append(s.pending, []byte(endOfStream))) }

func (s *Stream) flush(p pieces) error {
	s.pending = p[:0]
	for _, piece := range p {
		if len(piece) == 0 {
			continue
		}
		if _, err := s.to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
