package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// builder makes an array from values in their PLAIN form, with a byte for each boolean.
type builder func(dense []byte, m columnar.Mask) (arrow.Array, error)

// fixedStore is the store of every type but BYTE_ARRAY.
type fixedStore struct {
	physical parquet.Type
	width    int
	build    builder

	dictionary []byte
	fill       func(out []byte) error // from the current page
	indexes    []int32
	values     []byte
}

func (s *fixedStore) reset()    { s.dictionary = nil }
func (s *fixedStore) size() int { return len(s.values) }

func (s *fixedStore) setDictionary(data []byte, entries int) error {
	if entries*s.width > len(data) || s.physical == parquet.Types.Boolean {
		return endsEarly()
	}
	s.dictionary = bytes.Clone(data[:entries*s.width])
	return nil
}

func (s *fixedStore) decode(n int) error {
	if s.fill == nil {
		return endsEarly()
	}
	return s.fill(extend(&s.values, n*s.width))
}

func (s *fixedStore) take(m columnar.Mask) (arrow.Array, error) {
	defer dropFirst(&s.values, m.Valid*s.width)
	return s.build(s.values[:m.Valid*s.width], m)
}

func (s *fixedStore) startPage(p *dataPage) (valueBytes int, err error) {
	integers := s.physical == parquet.Types.Int32 || s.physical == parquet.Types.Int64
	switch {
	case len(p.values) == 0, !integers && s.width > max(len(p.values), len(s.dictionary)):
		s.fill = nil // no room for a value, so all must be NULL
	case s.physical == parquet.Types.Boolean:
		err = s.startBooleans(p)
	case p.encoding == parquet.Encodings.Plain:
		s.fill = func(out []byte) error {
			values, err := p.cut(len(out))
			copy(out, values)
			return err
		}
	case p.encoding == parquet.Encodings.RLEDict:
		var indexes runs[int32]
		indexes, err = p.indexes()
		s.fill = func(out []byte) error { return s.gather(out, &indexes) }
	case p.encoding == parquet.Encodings.ByteStreamSplit:
		s.startSplit(p)
	case p.encoding == parquet.Encodings.DeltaBinaryPacked && integers:
		err = s.startDeltas(p)
	case p.encoding == parquet.Encodings.DeltaByteArray && s.physical == parquet.Types.FixedLenByteArray:
		err = s.startDeltaStrings(p)
	default:
		err = unsupported(p.encoding)
	}
	return s.width, err
}

func (s *fixedStore) startBooleans(p *dataPage) (err error) {
	flags := &runs[byte]{width: 1}
	switch p.encoding {
	case parquet.Encodings.Plain:
		flags.packed, flags.left = p.values, 8*len(p.values)
	case parquet.Encodings.RLE:
		flags.data, err = p.cutSized()
	default:
		err = unsupported(p.encoding)
	}
	s.fill = func(out []byte) error {
		err := flags.read(out)
		for i := range out {
			out[i] &= 1
		}
		return err
	}
	return err
}

func (s *fixedStore) gather(out []byte, source *runs[int32]) error {
	s.indexes = s.indexes[:0]
	if err := source.read(extend(&s.indexes, len(out)/s.width)); err != nil {
		return err
	}
	switch s.width {
	case 4:
		return gatherWords(arrow.GetData[uint32](out), arrow.GetData[uint32](s.dictionary), s.indexes)
	case 8:
		return gatherWords(arrow.GetData[uint64](out), arrow.GetData[uint64](s.dictionary), s.indexes)
	}
	entries := uint(len(s.dictionary) / s.width)
	for i, index := range s.indexes {
		if uint(index) >= entries {
			return columnar.BadIndex()
		}
		columnar.CopyShort(out[i*s.width:], s.dictionary[int(index)*s.width:], s.width)
	}
	return nil
}

func gatherWords[T any](out, dictionary []T, indexes []int32) error {
	out = out[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(dictionary)) {
			return columnar.BadIndex()
		}
		out[i] = dictionary[index]
	}
	return nil
}

// startSplit reads a page that holds all first bytes, then all second bytes, and so on.
func (s *fixedStore) startSplit(p *dataPage) {
	count, at := len(p.values)/s.width, 0
	s.fill = func(out []byte) error {
		n := len(out) / s.width
		if at+n > count {
			return endsEarly()
		}
		for part := range s.width {
			for i, b := range p.values[part*count+at:][:n] {
				out[i*s.width+part] = b
			}
		}
		at += n
		return nil
	}
}

func (s *fixedStore) startDeltas(p *dataPage) error {
	source, err := newDeltas(p.values, p.left)
	s.fill = func(out []byte) error {
		for ; len(out) > 0; out = out[s.width:] {
			v, err := source.next()
			if err != nil {
				return err
			}
			if s.width == 4 {
				binary.LittleEndian.PutUint32(out, uint32(v))
			} else {
				binary.LittleEndian.PutUint64(out, uint64(v))
			}
		}
		return nil
	}
	return err
}

func (s *fixedStore) startDeltaStrings(p *dataPage) error {
	source, err := newDeltaStrings(p.values, p.left, true)
	s.fill = func(out []byte) error {
		for ; len(out) > 0; out = out[s.width:] {
			v, err := source.next()
			if err != nil || len(v) != s.width {
				return badDeltas()
			}
			copy(out, v)
		}
		return nil
	}
	return err
}
