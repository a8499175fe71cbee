package columnar

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format"
)

const (
	tailBytes  = 128 << 10 // the first read: most footers, and the whole of a small file
	groupBytes = 48 << 20  // shared among the sections of a group
	minWindow  = 64 << 10
	maxWindow  = 32 << 20
	maxJoined  = 4 << 20
	maxGap     = 64 << 10 // unwanted bytes that are read to join two reads
)

// tail serves the end of a file from memory.
type tail struct {
	file   io.ReaderAt
	offset int64
	data   []byte
}

func withTail(in format.Input) (format.Input, error) {
	size := min(in.Size, tailBytes)
	data, err := ReadAt(in, in.Size-size, size)
	in.ReaderAt = &tail{file: in.ReaderAt, offset: in.Size - size, data: data}
	return in, err
}

func (t *tail) ReadAt(p []byte, offset int64) (int, error) {
	if start := offset - t.offset; start >= 0 && start+int64(len(p)) <= int64(len(t.data)) {
		return copy(p, t.data[start:]), nil
	}
	return t.file.ReadAt(p, offset)
}

// ReadAt reads size bytes, which must lie within the file.
func ReadAt(in format.Input, offset, size int64) ([]byte, error) {
	if err := checkRange(in, offset, size); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	return data, readFull(in, data, offset)
}

func checkRange(in format.Input, offset, size int64) error {
	if offset < 0 || size < 0 || size > in.Size || offset > in.Size-size {
		return Damagedf("it refers to %d bytes at offset %d but has only %d", size, offset, in.Size)
	}
	return nil
}

func readFull(in format.Input, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := in.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case fault.IsUnavailable(err) && errors.Is(err, io.EOF): // a connection's end, not the file's
		return fault.Unavailablef("%v", err)
	case err == nil, errors.Is(err, io.EOF):
		return Damagedf("it ends before its listed size of %d bytes", in.Size)
	}
	return err
}

// Sections holds the byte ranges that the columns need from one group. Short ranges that lie close
// together are read at once; a long one is read a window at a time.
type Sections struct {
	in   format.Input
	list []*Section
}

// Add notes a range. It can be read after Load, and until the next group starts.
func (s *Sections) Add(offset, size int64) (*Section, error) {
	if err := checkRange(s.in, offset, size); err != nil {
		return nil, err
	}
	section := &Section{in: s.in, next: offset, end: offset + size}
	s.list = append(s.list, section)
	return section, nil
}

// Load reads the short ranges.
func (s *Sections) Load() error {
	window := s.window()
	var short []*Section
	for _, section := range s.list {
		if section.window = window; section.Len() <= window {
			short = append(short, section)
		}
	}
	slices.SortFunc(short, func(a, b *Section) int { return cmp.Compare(a.next, b.next) })
	var last []byte // what the read before gave, up to lastEnd
	var lastEnd int64
	for len(short) > 0 {
		start, end, n := short[0].next, short[0].end, 1
		for ; n < len(short) && short[n].next <= end+maxGap && short[n].end <= start+maxJoined; n++ {
			end = max(end, short[n].end)
		}
		buffer := column.NewBuffer(int(end - start))
		// Ranges may overlap, and a step back would cost HDFS a new connection.
		known := copy(buffer.Bytes(), last[int64(len(last))-max(lastEnd-start, 0):])
		if err := readFull(s.in, buffer.Bytes()[known:], start+int64(known)); err != nil {
			return err
		}
		last, lastEnd = buffer.Bytes(), end
		for _, section := range short[:n] {
			buffer.Retain()
			section.buffer, section.unread = buffer, buffer.Bytes()[section.next-start:section.end-start]
			section.next = section.end
		}
		buffer.Release()
		short = short[n:]
	}
	return nil
}

// window is the largest power of two with which the sections stay within groupBytes.
func (s *Sections) window() int64 {
	window := int64(maxWindow)
	for ; window > minWindow; window /= 2 {
		var held int64
		for _, section := range s.list {
			held += min(section.Len(), window)
		}
		if held <= groupBytes {
			break
		}
	}
	return window
}

func (s *Sections) release() {
	for _, section := range s.list {
		if section.buffer != nil {
			section.buffer.Release()
		}
		*section = Section{}
	}
	s.list = s.list[:0]
}

// Section reads one range of a file in order. Its zero value is empty.
type Section struct {
	in        format.Input
	next, end int64 // the part not yet fetched
	window    int64
	buffer    *memory.Buffer
	unread    []byte // within buffer
}

// Len is the number of bytes left.
func (s *Section) Len() int64 { return int64(len(s.unread)) + s.end - s.next }

// Peek returns the next n bytes, or all that are left. They are valid until the next Peek.
func (s *Section) Peek(n int) ([]byte, error) {
	if len(s.unread) < n && s.next < s.end {
		buffer := column.NewBuffer(int(min(max(int64(n), s.window), s.Len())))
		fresh := buffer.Bytes()[copy(buffer.Bytes(), s.unread):]
		if err := readFull(s.in, fresh, s.next); err != nil {
			return nil, err
		}
		if s.buffer != nil {
			s.buffer.Release()
		}
		s.buffer, s.unread, s.next = buffer, buffer.Bytes(), s.next+int64(len(fresh))
	}
	return s.unread[:min(n, len(s.unread))], nil
}

// Discard passes over n bytes that Peek has returned.
func (s *Section) Discard(n int) { s.unread = s.unread[n:] }
