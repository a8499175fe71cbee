// Package parquet reads Parquet files as Hive does, a chunk at a time.
//
// arrow-go parses the footer. Pages are decoded here, because its readers copy them, hide dictionary
// indexes and allocate whatever count a page declares.
package parquet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
)

// Open reads the footer of a Parquet file and matches its columns to the table's.
func Open(in format.Input, o format.Options) (format.Reader, error) {
	return columnar.Open(in, o, parse)
}

// table is an open file and the leaves that read its selected columns.
type table struct {
	size    int64
	meta    *metadata.FileMetaData
	zone    *time.Location
	indexes map[schema.Node]int // of the leaves of the schema
	leaves  []*leaf
}

func parse(in format.Input, o format.Options) (columnar.File, error) {
	result := columnar.File{GroupName: "row group"}
	meta, err := readFooter(in)
	if err != nil {
		return result, err
	}
	t := &table{size: in.Size, meta: meta, zone: o.Zone, indexes: map[schema.Node]int{}}
	root := meta.Schema.Root()
	t.numberLeaves(root)
	// Some writers leave the footer's count at zero, so only missing rows are an error.
	missing := meta.NumRows
	for _, group := range meta.RowGroups {
		if group.NumRows < 0 || group.NumRows > 0 && len(group.Columns) != len(t.indexes) {
			return result, columnar.Damagedf("a row group does not match its schema")
		}
		result.Groups = append(result.Groups, group.NumRows)
		missing = max(missing, 0) - group.NumRows
	}
	if missing > 0 {
		return result, columnar.Damagedf("its row groups do not hold the %d rows that its footer counts", meta.NumRows)
	}
	names := fieldNames(root)
	positional := strings.EqualFold(o.Properties["parquet.column.index.access"], "true")
	for _, i := range o.Select {
		c := o.Columns[i]
		if !positional {
			i = evolve.FieldIndex(names, c.Name)
		}
		if i < 0 || i >= len(names) {
			result.Columns = append(result.Columns, columnar.Missing{Type: c.Type.Arrow()})
			continue
		}
		first := len(t.leaves)
		n, err := t.bindField(root.Field(i), c.Type, levels{top: true})
		if err != nil {
			return result, fmt.Errorf("column %q: %w", c.Name, err)
		}
		result.Columns = append(result.Columns, &topColumn{root: n, leaves: t.leaves[first:]})
	}
	result.Start = t.startGroup
	return result, nil
}

func (t *table) numberLeaves(group *schema.GroupNode) {
	for i := range group.NumFields() {
		if child, ok := group.Field(i).(*schema.GroupNode); ok {
			t.numberLeaves(child)
		} else {
			t.indexes[group.Field(i)] = len(t.indexes)
		}
	}
}

func fieldNames(group *schema.GroupNode) []string {
	names := make([]string, group.NumFields())
	for i := range names {
		names[i] = group.Field(i).Name()
	}
	return names
}

func encrypted() error {
	return errors.New("it is encrypted, which is not supported; copy the rows into a table without encryption")
}

func (t *table) startGroup(index int, sections *columnar.Sections) error {
	// Before 1.2.9, parquet-mr left the dictionary page's header out of a column's size.
	const uncounted = 100
	const anyPageBytes = 8 << 20 // some writers misstate a column's size
	group := t.meta.RowGroups[index]
	for _, l := range t.leaves {
		stored := group.Columns[l.index]
		chunk := stored.MetaData
		switch {
		case stored.IsSetCryptoMetadata():
			return fmt.Errorf("column %q: %w", t.meta.Schema.Column(l.index).Path(), encrypted())
		case chunk == nil:
			return columnar.Damagedf("a column has no metadata")
		case stored.GetFilePath() != "":
			return errors.New("it keeps its rows in other files, which is not supported")
		case chunk.NumValues < group.NumRows || l.maxRep == 0 && chunk.NumValues != group.NumRows:
			return columnar.Damagedf("a column has %d values for %d rows", chunk.NumValues, group.NumRows)
		}
		start := chunk.DataPageOffset
		if dictionary := chunk.GetDictionaryPageOffset(); dictionary > 0 {
			start = min(start, dictionary)
		}
		size := chunk.TotalCompressedSize
		if size > 0 {
			size = max(size, min(size+uncounted, t.size-start))
		}
		var err error
		if l.pages.section, err = sections.Add(start, size); err != nil {
			return err
		}
		if l.pages.decode, err = decoderOf(compress.Compression(chunk.Codec)); err != nil {
			return err
		}
		l.pages.sizeLimit = max(chunk.TotalUncompressedSize, anyPageBytes)
		l.start(chunk.NumValues, group.NumRows)
	}
	return sections.Load()
}
