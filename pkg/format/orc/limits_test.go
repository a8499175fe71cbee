package orc

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

// message encodes pairs of a field's number and its value, which is an int or a string.
func message(pairs ...any) string {
	var out []byte
	for i := 0; i < len(pairs); i += 2 {
		number := protowire.Number(pairs[i].(int))
		if text, ok := pairs[i+1].(string); ok {
			out = protowire.AppendString(protowire.AppendTag(out, number, protowire.BytesType), text)
		} else {
			out = protowire.AppendVarint(protowire.AppendTag(out, number, protowire.VarintType), uint64(pairs[i+1].(int)))
		}
	}
	return string(out)
}

// handMade is a file of one row and one column, to hold what no writer would write.
type handMade struct {
	types      []string       // the root's first
	streams    map[int]string // the root's, by kind
	encoding   string
	postscript string // further fields
}

func (h handMade) bytes() []byte {
	var data, stripeFooter, footer string
	for kind, content := range h.streams {
		data += content
		stripeFooter += message(1, message(1, kind, 2, 0, 3, len(content)))
	}
	for _, t := range h.types {
		stripeFooter += message(2, h.encoding)
		footer += message(4, t)
	}
	footer += message(3, message(1, len(magic), 3, len(data), 4, len(stripeFooter), 5, 1), 6, 1)
	postscript := message(1, len(footer), 8000, magic) + h.postscript
	return append([]byte(magic+data+stripeFooter+footer+postscript), byte(len(postscript)))
}

// literal is a version 1 run of one value.
func literal(v uint64) string { return string(binary.AppendUvarint([]byte{0xff}, v)) }

func TestDeclaredSizesAreRefusedWithoutAllocatingThem(t *testing.T) {
	text, list := []string{message(1, 7)}, []string{message(1, 10, 2, 1), message(1, 4)}
	var deep []string
	for id := range 200 {
		deep = append(deep, message(1, 10, 2, id+1))
	}
	for _, c := range []struct {
		file        handMade
		table, want string
	}{
		{handMade{types: text, streams: map[int]string{lengthStream: literal(1 << 40)}}, "string", "a row is larger than the limit of 256 MiB"},
		{handMade{types: text, streams: map[int]string{lengthStream: literal(200 << 20), dataStream: "x"}}, "string", "a stream ends"},
		{handMade{types: list, streams: map[int]string{lengthStream: literal(1 << 31)}}, "array<bigint>", "more elements than the limit"},
		{handMade{types: list, streams: map[int]string{lengthStream: literal(1 << 24)}}, "array<bigint>", "a stream ends"},
		{handMade{types: text, encoding: message(1, 1, 2, 1<<31)}, "string", "a dictionary is larger than the limit of 1.0 GiB"},
		{handMade{types: text, encoding: message(1, 1, 2, 1<<27)}, "string", "a stream ends"},
		{handMade{types: text, encoding: message(1, 1), streams: map[int]string{dataStream: literal(0)}}, "string", "its dictionary lacks"},
		{handMade{types: text, postscript: message(2, 1, 3, 1<<30)}, "string", "its compression block is larger than the limit of 16 MiB"},
		{handMade{types: text, postscript: message(2, 6)}, "string", "brotli"},
		{handMade{types: text, postscript: message(1, 1<<40)}, "string", "it refers to 1099511627776 bytes"},
		{handMade{types: []string{message(1, 10, 2, 0)}}, "string", "do not form a tree"},
		{handMade{types: deep}, "string", "nested deeper than the limit of 100"},
	} {
		var err error
		allocated := columnartest.Allocated(func() {
			_, err = columnartest.Survive(t, Open, c.file.bytes(), columnartest.Table(t, "v:"+c.table))
		})
		require.ErrorContains(t, err, c.want)
		require.Less(t, allocated, uint64(2<<20), c.want)
	}
}

func TestFormsOfOtherVersions(t *testing.T) {
	shanghai := func(h handMade, typ string) string {
		o := columnartest.Table(t, "v:"+typ)
		o.Zone = columnartest.Zone(t, "Asia/Shanghai")
		return fmt.Sprint(columnartest.Rows(t, Open, h.bytes(), o))
	}
	// Hive 0.11 gave a decimal no type's scale, and a timestamp no zone.
	loose := handMade{types: []string{message(1, 14)}, streams: map[int]string{dataStream: "\x1d", secondaryStream: literal(2)}}
	require.Equal(t, `[["-1.500"]]`, shanghai(loose, "decimal(5,3)"))
	require.Equal(t, `[["-2"]]`, shanghai(loose, "decimal(5,0)"))
	const summer1988 = -836_265_600 // 2 July, when Shanghai kept summer time, in seconds from 2015
	unzoned := handMade{types: []string{message(1, 9)}, streams: map[int]string{dataStream: literal(-2*summer1988 - 1), secondaryStream: literal(0)}}
	require.Equal(t, `[["1988-07-02 01:00:00"]]`, shanghai(unzoned, "timestamp"))
	version2 := handMade{types: []string{message(1, 14, 5, 9, 6, 2)}, streams: map[int]string{dataStream: "\x00\x1d"}, postscript: message(4, 1)}
	require.Equal(t, `[["-0.15"]]`, shanghai(version2, "decimal(9,2)"))
}
