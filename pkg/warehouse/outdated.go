package warehouse

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/evolve"
	"github.com/hivetail/hivetail/pkg/hive"
)

// outdated reads a partition whose columns are not the table's, because ALTER TABLE without CASCADE
// left it behind. As Hive does, it reads with the partition's columns and converts them by
// position, so a column added since is NULL even if the file has it.
type outdated struct {
	format.Reader
	path    string
	wanted  []hive.Type
	sources []int // for each wanted column, its index in a batch as read, or -1
	read    []hive.Type
	options format.Options
}

func openOutdated(s hive.Storage, own []hive.Column, input format.Input, options format.Options) (format.Reader, error) {
	r := &outdated{path: input.Path, options: options}
	r.options.Columns, r.options.Select = slices.Clone(own), nil
	for _, i := range options.Select {
		wanted := options.Columns[i].Type
		r.wanted = append(r.wanted, wanted)
		if i >= len(own) {
			r.sources = append(r.sources, -1)
			continue
		}
		if wanted.Kind >= hive.Array && wanted.Kind == own[i].Type.Kind {
			r.options.Columns[i].Type = wanted // the readers cope with fields that were added
		}
		r.sources = append(r.sources, len(r.read))
		r.read = append(r.read, r.options.Columns[i].Type)
		r.options.Select = append(r.options.Select, i)
	}
	var err error
	if r.Reader, err = open(s, input, r.options); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *outdated) Next() (format.Chunk, error) {
	chunk, err := r.Reader.Next()
	decode := chunk.Decode
	chunk.Decode = func() (*format.Batch, error) {
		read, err := decode()
		if err != nil {
			return nil, err
		}
		defer read.Release()
		return r.convert(read)
	}
	return chunk, err
}

func (r *outdated) convert(read *format.Batch) (*format.Batch, error) {
	b := *read
	b.Columns = make([]arrow.Array, len(r.wanted))
	if read.Unparsed != nil {
		b.Unparsed = make([]int64, len(r.wanted))
	}
	for i, from := range r.sources {
		if from < 0 {
			b.Columns[i] = array.MakeArrayOfNull(memory.DefaultAllocator, r.wanted[i].Arrow(), b.Rows)
			continue
		}
		if b.Unparsed != nil {
			b.Unparsed[i] = read.Unparsed[from]
		}
		if r.read[from].String() == r.wanted[i].String() {
			b.Columns[i] = read.Columns[from]
			b.Columns[i].Retain()
			continue
		}
		// Made for each batch, since batches are decoded concurrently and a converter has state.
		convert, err := evolve.Converter(r.read[from], r.wanted[i], r.options.Zone)
		if err == nil {
			b.Columns[i], err = convert(column.Plain(read.Columns[from]))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: column %s: %w", r.path, r.options.Columns[r.options.Select[from]].Name, err)
		}
	}
	return &b, nil
}
