package parquet

import (
	"hash/crc32"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/hivetail/hivetail/pkg/format/block"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

const (
	maxPageBytes   = 256 << 20
	maxHeaderBytes = 16 << 20 // of a page; its statistics may hold long values
)

// The kinds of page that matter.
const (
	dataPageV1     = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

// The fields of a page's header, and of the struct for its kind within that.
const (
	kindField, sizeField, storedSizeField, checksumField = 1, 2, 3, 4

	countField                                       = 1
	encodingV1, defEncodingV1, repEncodingV1         = 2, 3, 4
	encodingV2, defBytesV2, repBytesV2, compressedV2 = 4, 5, 6, 7
)

// page is a decompressed page.
type page struct {
	kind   int32
	header numbers // that of its kind
	levels []byte  // of dataPageV2, which does not compress them
	data   []byte
}

func (p *page) count() int { return int(p.header.values[countField]) }

// pages reads the pages of one column, in one row group after another.
type pages struct {
	section   *columnar.Section
	decode    block.Decoder // nil for none
	sizeLimit int64         // of a page, decompressed
	buffer    []byte
}

// next returns a page of values or a dictionary, which is valid until the following call.
func (r *pages) next() (page, error) {
	for {
		p, head, err := r.readHeader()
		if err != nil {
			return p, err
		}
		size, storedSize := int(head.values[sizeField]), int(head.values[storedSizeField])
		switch {
		case min(size, storedSize, p.count()) < 0:
			return p, badHeader()
		case int64(size) > r.sizeLimit || int64(storedSize) > r.section.Len():
			return p, columnar.Damagedf("a page is larger than its column")
		case max(size, storedSize) > maxPageBytes:
			return p, columnar.TooLarge("a page", maxPageBytes)
		}
		if p.data, err = r.section.Peek(storedSize); err != nil {
			return p, err
		}
		r.section.Discard(storedSize)
		if head.has[checksumField] && crc32.ChecksumIEEE(p.data) != uint32(head.values[checksumField]) {
			return p, columnar.Damagedf("a page does not match its checksum")
		}
		if p.kind == dataPageV1 || p.kind == dictionaryPage || p.kind == dataPageV2 {
			return p, r.decompress(&p, size)
		}
	}
}

func (r *pages) readHeader() (p page, head numbers, err error) {
	if r.section.Len() == 0 {
		return p, head, endsEarly()
	}
	for size := 1 << 10; size <= maxHeaderBytes; size *= 4 {
		stored, err := r.section.Peek(size)
		if err != nil {
			return p, head, err
		}
		p, head = page{}, numbers{}
		m := newMessage(stored)
		err = m.eachField(func(id int16, t thrift.TType) error {
			const firstKindsField = 5
			if p.kind = head.values[kindField]; t == thrift.STRUCT && int32(id) == firstKindsField+p.kind {
				return m.eachField(func(id int16, t thrift.TType) error { return m.readNumber(&p.header, id, t) })
			}
			return m.readNumber(&head, id, t)
		})
		if err == nil && head.has[kindField] && head.has[sizeField] && head.has[storedSizeField] {
			r.section.Discard(len(stored) - m.unread.Len())
			return p, head, nil
		}
		if len(stored) < size {
			break
		}
	}
	return p, head, badHeader()
}

// decompress turns a page's data, as stored, into size bytes of levels and data.
func (r *pages) decompress(p *page, size int) error {
	if !p.header.has[countField] {
		return badHeader()
	}
	compressed := r.decode != nil
	if fields := &p.header.values; p.kind == dataPageV2 {
		levels := int(fields[repBytesV2]) + int(fields[defBytesV2])
		if min(fields[repBytesV2], fields[defBytesV2]) < 0 || levels > min(len(p.data), size) {
			return badHeader()
		}
		p.levels, p.data, size = p.data[:levels], p.data[levels:], size-levels
		compressed = compressed && (!p.header.has[compressedV2] || fields[compressedV2] != 0)
	}
	if compressed && len(p.data) > 0 {
		r.buffer = slices.Grow(r.buffer[:0], size+columnar.Slack) // with which zstd copies faster
		n, err := r.decode(r.buffer[:size+columnar.Slack], p.data)
		if err != nil {
			return columnar.Damagedf("%v", err)
		}
		p.data = r.buffer[:n]
	}
	if len(p.data) != size {
		return columnar.Damagedf("a page does not have the size that its header declares")
	}
	return nil
}

func badHeader() error { return columnar.Damagedf("a page's header does not parse") }
func endsEarly() error { return columnar.Damagedf("a column ends before its last value") }
