package target

import (
	"bufio"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/record"
)

// encoder writes an insert's data: the records' columns, and the hidden ones.
type encoder interface {
	// tail ends the statement, given the structure of the records' own columns and the guard.
	tail(structure, guard string) string
	// hasRoom reports whether rows had better join this insert than start another.
	hasRoom(rows *Rows) bool
	write(rows *Rows, tag string) error
	close() error
	// abandon gives up what has not been sent.
	abandon()
}

const (
	hiddenStructure = ", " + sourceColumn + " " + sourceType + ", " + rowColumn + " " + rowType
	keepStructure   = ", " + record.KeepColumn + " Bool"
)

// newEncoder prefers Native, and leaves nested and unusual types to ClickHouse's Arrow reader.
func newEncoder(to io.Writer, fields []arrow.Field, columns []*tableColumn, sortKey []string, allowance *Allowance) encoder {
	for i, f := range fields {
		if t, err := chtype.Parse(columns[i].Type); err != nil || !clickhouse.NativeTakes(f.Type, t) {
			buffer := bufio.NewWriterSize(to, 64<<10)
			return &arrowEncoder{buffer, record.NewStream(buffer, streamFields(fields))}
		}
	}
	return &nativeEncoder{to: clickhouse.NewNative(to), sortKey: sortKey, allowance: allowance}
}

// arrowEncoder passes the packed columns on as they are, and ClickHouse drops the unwanted rows.
type arrowEncoder struct {
	buffer *bufio.Writer
	stream *record.Stream
}

func (*arrowEncoder) tail(structure, guard string) string {
	return "input(" + clickhouse.String(structure+hiddenStructure+keepStructure) + ") WHERE " + guard + " AND " + record.KeepColumn + " FORMAT ArrowStream"
}

func (*arrowEncoder) hasRoom(*Rows) bool { return true }

func (*arrowEncoder) abandon() {}

func (e *arrowEncoder) write(rows *Rows, tag string) error {
	labels := rows.labels(tag)
	defer labels.Release()
	return e.stream.Write(slices.Concat(rows.values, labels))
}

func (e *arrowEncoder) close() error {
	if err := e.stream.Close(); err != nil {
		return err
	}
	return e.buffer.Flush()
}

// streamFields is the schema of an Arrow stream of records with these fields, and their labels.
func streamFields(fields []arrow.Field) []arrow.Field {
	one := Rows{values: record.Body{pack("", column.New(arrow.PrimitiveTypes.Uint8, 1, column.NewBuffer(1)))}, wanted: []byte{1}}
	return slices.Concat(fields, one.labels("tag").Fields())
}

// reading makes ClickHouse refuse a column that it cannot match, in place of filling it with zeros.
func reading() clickhouse.Settings {
	return clickhouse.Settings{
		"input_format_arrow_allow_missing_columns": 0, "input_format_arrow_case_insensitive_column_matching": 0,
		"input_format_native_allow_types_conversion": 1, "input_format_skip_unknown_fields": 0, "input_format_defaults_for_omitted_fields": 0,
	}
}
