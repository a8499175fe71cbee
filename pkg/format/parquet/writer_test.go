package parquet

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/format/columnar/columnartest"
)

var (
	required = parquet.Repetitions.Required
	optional = parquet.Repetitions.Optional
	repeated = parquet.Repetitions.Repeated
)

// chunk is what one leaf holds in one row group.
type chunk struct {
	values     any
	defs, reps []int16
}

// sampleFile describes a file for arrow-go to write.
type sampleFile struct {
	fields     []schema.Node
	groups     [][]chunk
	notes      map[string]string
	properties []parquet.WriterProperty
}

func oneColumn(field schema.Node, c chunk, properties ...parquet.WriterProperty) sampleFile {
	return sampleFile{fields: []schema.Node{field}, groups: [][]chunk{{c}}, properties: properties}
}

func primitive(name string, r parquet.Repetition, physical parquet.Type, logical schema.LogicalType, width int) schema.Node {
	return schema.Must(schema.NewPrimitiveNodeLogical(name, r, logical, physical, width, -1))
}

func integer(name string, r parquet.Repetition) schema.Node { return schema.NewInt32Node(name, r, -1) }

func group(name string, r parquet.Repetition, annotation schema.ConvertedType, fields ...schema.Node) *schema.GroupNode {
	return schema.MustGroup(schema.NewGroupNodeConverted(name, r, fields, annotation, -1))
}

func (f sampleFile) bytes(t require.TestingT) []byte {
	var out bytes.Buffer
	root := group("schema", required, schema.ConvertedTypes.None, f.fields...)
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(f.properties...)))
	for key, value := range f.notes {
		require.NoError(t, w.AppendKeyValueMetadata(key, value))
	}
	for _, chunks := range f.groups {
		rows, err := w.AppendRowGroupChecked()
		require.NoError(t, err)
		for _, c := range chunks {
			leaf, err := rows.NextColumn()
			require.NoError(t, err)
			switch leaf := leaf.(type) {
			case *file.BooleanColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]bool), c.defs, c.reps)
			case *file.Int32ColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]int32), c.defs, c.reps)
			case *file.Int64ColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]int64), c.defs, c.reps)
			case *file.Int96ColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]parquet.Int96), c.defs, c.reps)
			case *file.ByteArrayColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]parquet.ByteArray), c.defs, c.reps)
			case *file.FixedLenByteArrayColumnChunkWriter:
				_, err = leaf.WriteBatch(c.values.([]parquet.FixedLenByteArray), c.defs, c.reps)
			}
			require.NoError(t, err)
		}
		require.NoError(t, rows.Close())
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func (f sampleFile) rows(t *testing.T, columns string) []string {
	return columnartest.Rows(t, Open, f.bytes(t), columnartest.Table(t, columns))
}
