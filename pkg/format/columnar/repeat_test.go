package columnar_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hivetail/hivetail/pkg/format"
	ct "github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

// repeated is a file that holds the rows of data several times over, in no more memory. An ORC file
// must not be compressed.
func repeated(t *testing.T, kind string, data []byte, times int) format.Input {
	footer := repeatedParquetFooter
	if kind == "ORC" {
		footer = repeatedORCFooter
	}
	tail, body := footer(t, data, times), int64(times*len(data))
	return format.Input{Path: ct.Path, Size: body + int64(len(tail)), ReaderAt: readerFunc(func(p []byte, offset int64) (n int, _ error) {
		for n < len(p) && offset+int64(n) < body {
			n += copy(p[n:], data[(offset+int64(n))%int64(len(data)):])
		}
		if n < len(p) {
			n += copy(p[n:], tail[offset+int64(n)-body:])
		}
		if n < len(p) {
			return n, io.EOF
		}
		return n, nil
	})}
}

// rewrite replaces each of a Protocol Buffers message's fields of a number by what change makes of
// its value.
func rewrite(message []byte, number protowire.Number, change func(value []byte) [][]byte) (out []byte) {
	for len(message) > 0 {
		found, wire, tag := protowire.ConsumeTag(message)
		end := tag + protowire.ConsumeFieldValue(found, wire, message[tag:])
		values := [][]byte{message[tag:end]}
		if found == number {
			values = change(values[0])
		}
		for _, value := range values {
			out = append(append(out, message[:tag]...), value...)
		}
		message = message[end:]
	}
	return out
}

func rewriteNumber(message []byte, number protowire.Number, change func(int) int) []byte {
	return rewrite(message, number, func(value []byte) [][]byte {
		v, _ := protowire.ConsumeVarint(value)
		return [][]byte{protowire.AppendVarint(nil, uint64(change(int(v))))}
	})
}

func repeatedORCFooter(_ *testing.T, data []byte, times int) []byte {
	const footerSize, stripes, rows, stripeOffset = 1, 3, 6, 1
	end := len(data) - 1 - int(data[len(data)-1])
	var footer []byte
	postscript := rewriteNumber(data[end:len(data)-1], footerSize, func(size int) int {
		footer = rewriteNumber(data[end-size:end], rows, func(n int) int { return n * times })
		footer = rewrite(footer, stripes, func(value []byte) (copies [][]byte) {
			stripe, _ := protowire.ConsumeBytes(value)
			for i := range times {
				moved := rewriteNumber(stripe, stripeOffset, func(offset int) int { return offset + i*len(data) })
				copies = append(copies, protowire.AppendBytes(nil, moved))
			}
			return copies
		})
		return len(footer)
	})
	return append(append(footer, postscript...), byte(len(postscript)))
}

func repeatedParquetFooter(t *testing.T, data []byte, times int) []byte {
	open := func() *file.Reader {
		r, err := file.NewParquetReader(bytes.NewReader(data))
		require.NoError(t, err)
		return r
	}
	meta := open().MetaData()
	for i := 1; i < times; i++ {
		for _, group := range open().MetaData().RowGroups {
			for _, c := range group.Columns {
				c.MetaData.DataPageOffset += int64(i * len(data))
				if c.MetaData.DictionaryPageOffset != nil {
					*c.MetaData.DictionaryPageOffset += int64(i * len(data))
				}
			}
			meta.RowGroups, meta.NumRows = append(meta.RowGroups, group), meta.NumRows+group.NumRows
		}
	}
	footer, err := meta.Serialize(t.Context())
	require.NoError(t, err)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), "PAR1"...)
}
