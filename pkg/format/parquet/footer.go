package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, and the magic
	// maxSchemaDepth allows for arrays and maps, which take two levels each.
	maxSchemaDepth = 2*columnar.MaxDepth + 1
)

func readFooter(in format.Input) (*metadata.FileMetaData, error) {
	trailer, err := columnar.ReadAt(in, max(in.Size-trailerBytes, 0), min(in.Size, trailerBytes))
	if err != nil {
		return nil, err
	}
	if bytes.HasSuffix(trailer, []byte(encryptedMagic)) {
		return nil, encrypted()
	}
	if len(trailer) < trailerBytes || !bytes.HasSuffix(trailer, []byte(magic)) {
		head, err := columnar.ReadAt(in, 0, min(in.Size, int64(len(magic))))
		if err != nil {
			return nil, err
		}
		if string(head) == magic {
			return nil, columnar.Damagedf("it does not end in a Parquet footer")
		}
		return nil, errors.New("it is not a Parquet file; correct the table's format or move the file")
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	if size > columnar.MaxFooterBytes && size <= in.Size {
		return nil, columnar.TooLarge("its footer", columnar.MaxFooterBytes)
	}
	footer, err := columnar.ReadAt(in, in.Size-trailerBytes-size, size)
	if err != nil {
		return nil, err
	}
	if err := checkSchema(footer); err != nil {
		return nil, err
	}
	meta, err := metadata.NewFileMetaData(footer, nil)
	if err != nil {
		return nil, badFooter(err)
	}
	return meta, nil
}

func badFooter(err error) error { return columnar.Damagedf("its footer does not parse: %v", err) }

// checkSchema looks at the shape of the schema before arrow-go does, which would allocate any
// declared number of children and recurse to any depth.
func checkSchema(footer []byte) error {
	children, err := countChildren(footer)
	if err != nil {
		return badFooter(err)
	}
	var open []int32 // the children still to come in each enclosing group
	for i, n := range children {
		if n < 0 || int(n) >= len(children)-i {
			return columnar.Damagedf("its schema is not a tree")
		}
		for len(open) > 0 && open[len(open)-1] == 0 {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			open[len(open)-1]--
		}
		if open = append(open, n); len(open) > maxSchemaDepth+1 {
			return columnar.TooDeep()
		}
	}
	return nil
}

// countChildren lists the number of children that each element of the schema declares.
func countChildren(footer []byte) ([]int32, error) {
	const schemaField, childrenField = 2, 5
	m := newMessage(footer)
	var children []int32
	err := m.eachField(func(id int16, t thrift.TType) error {
		if id != schemaField || t != thrift.LIST {
			return m.skip(t)
		}
		children = nil
		_, elements, err := m.ReadListBegin(context.Background())
		for i := 0; i < elements && err == nil; i++ {
			var element numbers
			err = m.eachField(func(id int16, t thrift.TType) error { return m.readNumber(&element, id, t) })
			children = append(children, element.values[childrenField])
		}
		return err
	})
	return children, err
}
