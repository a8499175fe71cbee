package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// lengthBytes is the size of the length before a PLAIN string.
const lengthBytes = 4

// stringStore is the store of BYTE_ARRAY. The values held are those in data, followed by those
// that indexes names. A writer gives up its dictionary when that grows too large, so one chunk may
// have both.
type stringStore struct {
	typ       arrow.DataType
	shareable bool                          // the dictionary may be passed on
	finish    func(arrow.Array) arrow.Array // nil unless the bytes stand for something else

	dictionary *columnar.Dictionary
	page       *dataPage
	encoded    runs[int32]
	deltas     *deltaStrings

	data       *memory.Buffer // nil or not yet handed out
	ends       []int32
	indexes    []int32
	measured   int // the first indexes, whose entries take indexBytes
	indexBytes int
}

func (s *stringStore) reset() { s.dictionary = nil }

func (s *stringStore) size() int {
	for _, index := range s.indexes[s.measured:] {
		s.indexBytes += s.dictionary.EntryLen(int(index))
	}
	s.measured = len(s.indexes)
	return s.used() + s.indexBytes
}

func (s *stringStore) used() int {
	if len(s.ends) == 0 {
		return 0
	}
	return int(s.ends[len(s.ends)-1])
}

// room returns data, with space for n more bytes.
func (s *stringStore) room(n int) []byte {
	size := s.used() + n + columnar.Slack
	if s.data == nil {
		s.data = column.NewBuffer(size)
	} else if size > s.data.Len() {
		s.data.ResizeNoShrink(max(size, s.data.Len()*5/4))
	}
	return s.data.Bytes()
}

func (s *stringStore) setDictionary(data []byte, entries int) error {
	if s.dictionary != nil {
		return columnar.Damagedf("a column has two dictionaries")
	}
	if entries > len(data)/lengthBytes {
		return endsEarly()
	}
	offsets, out := make([]int32, entries+1), make([]byte, len(data)-entries*lengthBytes+columnar.Slack)
	size, err := measurePlain(offsets[1:], data, 0)
	if err != nil {
		return err
	}
	copyPlain(out, offsets[1:], data, 0)
	s.dictionary = columnar.NewDictionary(out[:size], offsets)
	return nil
}

// measurePlain finds where PLAIN strings will end if the first starts at start. It returns the
// last end.
func measurePlain(ends []int32, plain []byte, start int) (int, error) {
	at := 0
	for i := range ends {
		if at+lengthBytes > len(plain) {
			return 0, endsEarly()
		}
		length := int(binary.LittleEndian.Uint32(plain[at:]))
		at, start = at+lengthBytes+length, start+length
		ends[i] = int32(start)
	}
	if at > len(plain) {
		return 0, endsEarly()
	}
	return start, nil
}

// copyPlain copies the strings that measurePlain found, and returns the rest of plain.
func copyPlain(out []byte, ends []int32, plain []byte, start int) []byte {
	at := 0
	for _, end := range ends {
		length := int(end) - start
		columnar.CopyShort(out[start:], plain[at+lengthBytes:], length)
		at, start = at+lengthBytes+length, int(end)
	}
	return plain[at:]
}

func (s *stringStore) startPage(p *dataPage) (valueBytes int, err error) {
	s.page, s.deltas = p, nil
	switch {
	case p.encoding == parquet.Encodings.Plain || len(p.values) == 0:
		p.encoding = parquet.Encodings.Plain
		return len(p.values) / max(p.left, 1), nil
	case p.encoding == parquet.Encodings.RLEDict:
		if s.dictionary == nil {
			s.dictionary = columnar.NewDictionary(nil, []int32{0})
		}
		s.encoded, err = p.indexes()
		return s.dictionary.Longest, err
	case p.encoding == parquet.Encodings.DeltaLengthByteArray || p.encoding == parquet.Encodings.DeltaByteArray:
		if s.deltas, err = newDeltaStrings(p.values, p.left, p.encoding == parquet.Encodings.DeltaByteArray); err != nil {
			return 0, err
		}
		return s.deltas.longest, nil
	}
	return 0, unsupported(p.encoding)
}

func (s *stringStore) decode(n int) error {
	if s.page.encoding == parquet.Encodings.RLEDict {
		indexes := extend(&s.indexes, n)
		if err := s.encoded.read(indexes); err != nil {
			return err
		}
		return s.dictionary.Check(indexes)
	}
	s.expand()
	if s.deltas != nil {
		for range n {
			value, err := s.deltas.next()
			if err != nil {
				return err
			}
			s.add(value)
		}
		return nil
	}
	start := s.used()
	ends := extend(&s.ends, n)
	if _, err := measurePlain(ends, s.page.values, start); err != nil {
		return err
	}
	s.page.values = copyPlain(s.room(0), ends, s.page.values, start)
	return nil
}

func (s *stringStore) add(value []byte) {
	start := s.used()
	end := start + copy(s.room(len(value))[start:], value)
	s.ends = append(s.ends, int32(end))
}

// expand replaces the indexes by their entries.
func (s *stringStore) expand() {
	for _, index := range s.indexes {
		s.add(s.dictionary.Entry(index))
	}
	s.indexes, s.measured, s.indexBytes = s.indexes[:0], 0, 0
}

func (s *stringStore) take(m columnar.Mask) (a arrow.Array, err error) {
	if len(s.ends) == 0 && m.Valid > 0 {
		a, err = s.takeIndexes(m)
	} else {
		a = s.takeData(m)
	}
	if err != nil || s.finish == nil {
		return a, err
	}
	return s.finish(a), nil
}

func (s *stringStore) takeIndexes(m columnar.Mask) (arrow.Array, error) {
	indexes := columnar.NewValues[int32](m.Len)
	copy(indexes.Slots, s.indexes[:m.Valid])
	dropFirst(&s.indexes, m.Valid)
	s.measured, s.indexBytes = 0, 0
	return s.dictionary.Array(s.typ, m, indexes, s.shareable)
}

// takeData hands out the buffer, and keeps a copy of the values beyond m.
func (s *stringStore) takeData(m columnar.Mask) arrow.Array {
	offsets := columnar.NewOffsets(m)
	if m.Valid == 0 {
		return offsets.Text(s.typ, column.NewBuffer(0))
	}
	s.expand()
	copy(offsets.Ends, s.ends)
	data, size := s.data, s.ends[m.Valid-1]
	rest := data.Bytes()[size:s.used()]
	dropFirst(&s.ends, m.Valid)
	for i := range s.ends {
		s.ends[i] -= size
	}
	if s.data = nil; len(s.ends) > 0 {
		copy(s.room(0), rest)
	}
	data.ResizeNoShrink(int(size))
	return offsets.Text(s.typ, data)
}
