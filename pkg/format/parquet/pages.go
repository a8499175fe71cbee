package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

const maxPageBytes = 256 << 20

// newPageReaders returns what makes the page readers of a file. It reads nothing, and nor do they
// until each is given a pageSource.
func newPageReaders(in format.Input, meta *metadata.FileMetaData) (*file.Reader, error) {
	meta.SetSourceFileSize(in.Size)
	return file.NewParquetReader(io.NewSectionReader(in, 0, in.Size), file.WithMetadata(meta), file.WithReadProps(pageProperties()))
}

func pageProperties() *parquet.ReaderProperties {
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled, properties.BufferSize = true, 16
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxPageBytes, maxPageBytes
	return properties
}

// pages reads the pages of one column, in one row group after another.
type pages struct {
	reader    file.PageReader
	source    pageSource
	sizeLimit int64 // of a page, decompressed
}

func (p *pages) start(section *columnar.Section, chunk *metadata.ColumnChunkMetaData) error {
	const anyPageBytes = 8 << 20 // some writers misstate a column's size
	p.source, p.sizeLimit = pageSource{section: section}, max(chunk.TotalUncompressedSize(), anyPageBytes)
	p.reader.Reset(&p.source, chunk.NumValues(), chunk.Compression(), nil)
	return p.reader.Err()
}

// next returns a page. A data page is valid until the following call.
func (p *pages) next() (file.Page, error) {
	head, err := p.source.section.Peek(4 * (1 + binary.MaxVarintLen32))
	if err != nil {
		return nil, err
	}
	// arrow-go allocates a page's declared sizes unseen, and ignores its checksum.
	const size, storedSize, checksum = 1, 2, 3
	fields := leadingFields(head)
	if len(fields) > storedSize {
		switch {
		case fields[size] > p.sizeLimit || fields[storedSize] > p.source.section.Len():
			return nil, columnar.Damagedf("a page is larger than its column")
		case max(fields[size], fields[storedSize]) > maxPageBytes:
			return nil, columnar.TooLarge("a page", maxPageBytes)
		}
	}
	p.source.summing, p.source.sum = len(fields) > checksum, 0
	switch ok := p.reader.Next(); {
	case p.source.err != nil:
		return nil, p.source.err
	case !ok && p.reader.Err() != nil:
		return nil, columnar.Damagedf("%v", p.reader.Err())
	case !ok:
		return nil, endsEarly()
	case p.source.summing && p.source.sum != uint32(fields[checksum]):
		return nil, columnar.Damagedf("a page does not match its checksum")
	}
	return p.reader.Page(), nil
}

func endsEarly() error { return columnar.Damagedf("a column ends before its last value") }

// leadingFields reads a Thrift struct's fields 1, 2, 3 and so on, as long as each is an i32.
func leadingFields(b []byte) []int64 {
	const nextFieldIsI32 = 0x15
	var fields []int64
	for len(b) > 0 && b[0] == nextFieldIsI32 {
		v, n := binary.Varint(b[1:])
		if n <= 0 {
			break
		}
		fields, b = append(fields, v), b[1+n:]
	}
	return fields
}

// pageSource gives a section to arrow-go, which peeks at a page's header and reads its body.
type pageSource struct {
	parquet.BufferedReader // nil: the other methods serve only seeking

	section *columnar.Section
	err     error // of the file system, which is no sign of damage
	summing bool
	sum     uint32
}

func (s *pageSource) Peek(n int) ([]byte, error) {
	b, err := s.section.Peek(n)
	s.err = err
	return b, err
}

func (s *pageSource) Discard(n int) (int, error) {
	s.section.Discard(n)
	return n, nil
}

func (s *pageSource) Read(p []byte) (int, error) {
	n, err := s.section.Read(p)
	if !errors.Is(err, io.EOF) {
		s.err = err
	}
	if s.summing {
		s.sum = crc32.Update(s.sum, crc32.IEEETable, p[:n])
	}
	return n, err
}
