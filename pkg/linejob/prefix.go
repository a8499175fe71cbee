package linejob

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/hive"
)

// layout says how an ID is put before a line.
type layout struct {
	delimiter string
	null      string
	// bareEmpty leaves out the delimiter before an empty line, which OpenCSVSerde reads as NULLs.
	bareEmpty bool
}

func (n Number) layout() (l layout, err error) {
	s := n.storage()
	for _, p := range n.Partitions {
		if p.Storage.InputFormat != s.InputFormat || p.Storage.SerDe != s.SerDe || !maps.Equal(lineProperties(p.Storage.Properties), s.Properties) {
			return l, fault.Usagef("the partitions %s and %s differ in format, so no one table could read their copies; number them separately", n.Partitions[0].Name, p.Name)
		}
	}
	special := s.Properties["quoteChar"] + s.Properties["escapeChar"]
	switch s.SerDe {
	case hive.LazySimpleSerDe:
		l = layout{delimiter: string(text.Separators(s.Properties)[:1]), null: s.Properties["serialization.null.format"]}
	case hive.OpenCSVSerDe:
		separator, _ := utf8.DecodeRuneInString(cmp.Or(s.Properties["separatorChar"], ","))
		l = layout{delimiter: string(separator), bareEmpty: true}
	default:
		return l, fault.Usagef("number copies delimited text, and this table uses %s; to number its rows in ClickHouse, use load --id", s.SerDe)
	}
	encoding := strings.ToLower(strings.ReplaceAll(s.Properties["serialization.encoding"], "-", ""))
	if strings.ContainsAny(l.delimiter+special, "0123456789\r\n") || l.delimiter[0] >= utf8.RuneSelf && encoding != "" && encoding != "utf8" {
		return l, fault.Usagef("an ID cannot be set apart by this table's delimiter, %q; to number its rows in ClickHouse, use load --id", l.delimiter)
	}
	return l, nil
}

// numberedPiece is a piece with an ID before each line.
type numberedPiece struct {
	input  int
	text   []byte
	buffer *memory.Buffer
}

// Short texts are copied by one move of a fixed size, and the surplus is then overwritten.
const (
	prefixRoom = 24 // 19 digits and a delimiter of up to four bytes
	lineRoom   = text.Padding
)

func (l layout) number(p piece, id int64) numberedPiece {
	defer p.Release()
	widest := len(strconv.FormatInt(id+int64(p.Rows()-1), 10)) + len(l.delimiter)
	buffer := column.NewBuffer(len(p.Data) + p.Rows()*widest + prefixRoom + lineRoom)
	c := copier{layout: l, in: p.Data[:len(p.Data)+text.Padding], out: buffer.Bytes(), id: id}
	p.EachRun(func(ends []int32) {
		for len(ends) > 0 {
			ends = c.copyHundred(ends)
		}
	})
	return numberedPiece{p.input, c.out[:c.written], buffer}
}

// copier puts IDs before lines.
type copier struct {
	layout
	in, out       []byte
	read, written int
	id            int64
}

// copyHundred takes the lines whose IDs differ only in their last two digits, and returns the rest.
func (c *copier) copyHundred(ends []int32) []int32 {
	var prefix [prefixRoom]byte
	digits := len(strconv.AppendInt(prefix[:0], c.id, 10))
	width := digits + copy(prefix[digits:], c.delimiter)
	low := uint(c.id % 100)
	count := min(len(ends), int(100-low))
	if digits == 1 {
		count = 1
	}
	in, out, read, written := c.in, c.out, c.read, c.written
	for _, end := range ends[:count] {
		*(*[prefixRoom]byte)(out[written:]) = prefix
		if digits > 1 {
			out[written+digits-2], out[written+digits-1] = byte('0'+low/10), byte('0'+low%10)
		}
		low++
		written += width
		length := int(end) + 1 - read
		if c.bareEmpty && length == 1 {
			written -= len(c.delimiter)
		}
		if length <= lineRoom {
			line := *(*[lineRoom]byte)(in[read:])
			*(*[lineRoom]byte)(out[written:]) = line
		} else {
			copy(out[written:], in[read:read+length])
		}
		read, written = read+length, written+length
	}
	c.read, c.written, c.id = read, written, c.id+int64(count)
	return ends[count:]
}
