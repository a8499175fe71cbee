package text

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
)

// table reads files in the tests.
type table struct {
	format.Options
	serde, path string
}

// newTable takes columns such as "a int, b string", and properties as names and values in turn.
// Fields end at | unless the properties say otherwise.
func newTable(t require.TestingT, serde, columns string, properties ...string) table {
	parsed, err := ddl.Parse([]byte("CREATE TABLE t (" + columns + ")"))
	require.NoError(t, err)
	parsed.Storage = hive.Storage{SerDe: serde, Properties: map[string]string{"field.delim": "|"}}
	for i := 0; i < len(properties); i += 2 {
		parsed.Storage.Properties[properties[i]] = properties[i+1]
	}
	return tableOf(parsed)
}

func lazyTable(t require.TestingT, columns string, properties ...string) table {
	return newTable(t, hive.LazySimpleSerDe, columns, properties...)
}

func tableOf(t *hive.Table) table {
	o := format.Options{Columns: t.Columns, Properties: t.Storage.Properties, Zone: time.UTC}
	for i := range t.Columns {
		o.Select = append(o.Select, i)
	}
	return table{Options: o, serde: t.Storage.SerDe, path: "/t/file"}.chunked(1 << 20)
}

func (tb table) chunked(size int) table {
	tb.ChunkBytes = func() int { return size }
	return tb
}

func (tb table) open(content string) (format.Reader, error) {
	return Open(format.Input{ReaderAt: strings.NewReader(content), Path: tb.path, Size: int64(len(content))}, tb.Options, tb.serde)
}

// result is all that a reader gave.
type result struct {
	rows    []string // each row's values as JSON, joined by commas
	ends    []format.Position
	batches []*format.Batch
}

func (tb table) tryRead(content string) (result, error) {
	r, err := tb.open(content)
	if err != nil {
		return result{}, err
	}
	return drain(r, tb.From)
}

func drain(r format.Reader, at format.Position) (got result, err error) {
	defer func() { err = errors.Join(err, r.Close()) }()
	for {
		chunk, err := r.Next()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		batch, err := chunk.Decode()
		if err != nil {
			return got, err
		}
		if chunk.Start != at || chunk.End.Offset < at.Offset || int64(batch.Rows) != chunk.End.Row-at.Row {
			panic("a chunk does not follow the one before")
		}
		for _, c := range batch.Columns {
			if err := array.ValidateFull(c); err != nil || c.Len() != batch.Rows {
				panic(errors.Join(err, errors.New("a column is malformed")))
			}
		}
		for row := range batch.Rows {
			var line []byte
			for _, c := range batch.Columns {
				line = append(render.AppendJSON(line, c, row), ',')
			}
			got.rows = append(got.rows, string(bytes.TrimSuffix(line, []byte(","))))
		}
		at = chunk.End
		got.ends, got.batches = append(got.ends, at), append(got.batches, batch)
	}
}

func (tb table) read(t require.TestingT, content string) result {
	got, err := tb.tryRead(content)
	require.NoError(t, err)
	return got
}
