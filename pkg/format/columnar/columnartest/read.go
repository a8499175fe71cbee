// Package columnartest reads ORC and Parquet files for tests, and holds every chunk to the contract
// of package format.
package columnartest

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/hive/ddl"
	"github.com/hivetail/hivetail/pkg/render"
)

// Path is the name of every Input.
const Path = "/warehouse/t/part-0"

// Opener is orc.Open or parquet.Open.
type Opener func(format.Input, format.Options) (format.Reader, error)

// Input is a file in memory.
func Input(data []byte) format.Input {
	return format.Input{ReaderAt: bytes.NewReader(data), Path: Path, Size: int64(len(data))}
}

// Table selects all of columns, which are spelt like a struct's fields: "id:int,name:string".
func Table(t require.TestingT, columns string) format.Options {
	row, err := ddl.ParseType("struct<" + columns + ">")
	require.NoError(t, err)
	return SelectAll(row.Fields)
}

// SelectAll reads every column, in UTC.
func SelectAll(columns []hive.Column) format.Options {
	o := format.Options{Columns: columns, Zone: time.UTC, ChunkBytes: func() int { return 1 << 20 }}
	for i := range columns {
		o.Select = append(o.Select, i)
	}
	return o
}

// Zone loads a time zone.
func Zone(t testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	require.NoError(t, err)
	return zone
}

// Scan gives each batch to visit until that answers false, and returns the reader's error.
func Scan(t require.TestingT, open Opener, in format.Input, o format.Options, visit func(*format.Batch) bool) error {
	r, err := open(in, o)
	if err != nil {
		return err
	}
	defer func() { require.NoError(t, r.Close()) }()
	for at, more := o.From, true; more; {
		chunk, err := r.Next()
		if errors.Is(err, io.EOF) {
			require.Equal(t, in.Size, at.Offset)
			return nil
		}
		if err != nil {
			return err
		}
		batch, err := chunk.Decode()
		require.NoError(t, err)
		require.Equal(t, at, chunk.Start)
		require.EqualValues(t, batch.Rows, chunk.End.Row-at.Row)
		at, more = chunk.End, visit(batch)
		batch.Release()
	}
	return nil
}

// Check fails the test if a batch is not what o asks for, or not valid Arrow.
func Check(t require.TestingT, batch *format.Batch, o format.Options) {
	require.Len(t, batch.Columns, len(o.Select))
	for i, a := range batch.Columns {
		got := a.DataType()
		if d, ok := a.(*array.Dictionary); ok {
			require.True(t, arrow.TypeEqual(got, column.DictionaryType))
			entries := d.Dictionary()
			require.True(t, entries.Len() > 0 && entries.Len() <= a.Len() && entries.NullN() == 0)
			got = entries.DataType()
		}
		if want := o.Columns[o.Select[i]].Type.Arrow(); !arrow.TypeEqual(want, got) || a.Len() != batch.Rows {
			require.Failf(t, "wrong column", "%d of %s for %d of %s", a.Len(), got, batch.Rows, want)
		}
	}
}

// Read returns each row as a JSON array.
func Read(t require.TestingT, open Opener, in format.Input, o format.Options) ([]string, error) {
	rows := []string{}
	err := Scan(t, open, in, o, func(batch *format.Batch) bool {
		Check(t, batch, o)
		for row := range batch.Rows {
			rows = append(rows, spell(batch, row))
		}
		return true
	})
	return rows, err
}

// Rows is Read for a file that must be sound.
func Rows(t require.TestingT, open Opener, data []byte, o format.Options) []string {
	rows, err := Read(t, open, Input(data), o)
	require.NoError(t, err)
	return rows
}

func spell(batch *format.Batch, row int) string {
	line := []byte{'['}
	for i, a := range batch.Columns {
		if i > 0 {
			line = append(line, ',')
		}
		line = render.AppendJSON(line, a, row)
	}
	return string(append(line, ']'))
}
