package target

import (
	"bytes"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

// sample is rows that a query reads from the table "sent", with the target's types. They all have
// the same columns.
type sample struct {
	structure string
	data      bytes.Buffer
	expanded  int64 // bytes in the server's memory
}

func (s *sample) add(t *Target, rows *Rows, tag string) (err error) {
	var columns []*tableColumn
	if s.structure, columns, err = t.structure(rows.values.Fields()); err != nil || rows.Wanted() == 0 {
		return err
	}
	s.expanded += rows.weigh().expanded
	return block{{Rows: rows, tag: tag}}.send(clickhouse.NewNative(&s.data), columns, nil)
}

func (s *sample) table() clickhouse.External {
	return clickhouse.External{Name: "sent", Structure: s.structure, Format: "Native", Data: s.data.Bytes()}
}
