package warehouse

import (
	"fmt"
	"slices"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/orc"
	"github.com/hivetail/hivetail/pkg/format/parquet"
	"github.com/hivetail/hivetail/pkg/format/text"
	"github.com/hivetail/hivetail/pkg/hive"
)

type fileKind uint8

const (
	unsupported fileKind = iota
	textFile
	orcFile
	parquetFile
)

// Parquet's classes had these names before they became part of Hive.
const (
	oldParquetInputFormat = "parquet.hive.DeprecatedParquetInputFormat"
	oldParquetSerDe       = "parquet.hive.serde.ParquetHiveSerDe"
)

func kindOf(s hive.Storage) fileKind {
	switch s.InputFormat {
	case hive.TextInputFormat:
		return textFile
	case hive.ORCInputFormat:
		return orcFile
	case hive.ParquetInputFormat, oldParquetInputFormat:
		return parquetFile
	default:
		return unsupported
	}
}

// checkStorage refuses, by name, an input format or SerDe that no reader knows.
func checkStorage(s hive.Storage) error {
	switch kind := kindOf(s); {
	case kind == unsupported:
		return fmt.Errorf("the input format %s is not supported; hivetail reads text, ORC and Parquet", s.InputFormat)
	case kind == textFile && text.Supports(s.SerDe),
		kind == orcFile && s.SerDe == hive.ORCSerDe,
		kind == parquetFile && (s.SerDe == hive.ParquetSerDe || s.SerDe == oldParquetSerDe):
		return nil
	default:
		return fmt.Errorf("the SerDe %s is not supported with %s; hivetail reads LazySimpleSerDe, OpenCSVSerde and JsonSerDe text, ORC and Parquet", s.SerDe, s.InputFormat)
	}
}

// readColumns gives the columns that a SerDe really has: OpenCSVSerde's are all strings.
func readColumns(serDe string, declared []hive.Column) []hive.Column {
	if serDe != hive.OpenCSVSerDe {
		return declared
	}
	columns := slices.Clone(declared)
	for i := range columns {
		columns[i].Type = hive.Type{Kind: hive.String}
	}
	return columns
}

// IsText reports whether files so stored are lines of text.
func IsText(s hive.Storage) bool { return kindOf(s) == textFile }

// Tailable reports whether the file at path can be read while it grows.
func Tailable(s hive.Storage, path string) bool {
	return IsText(s) && text.Tailable(path, s.Properties)
}

// Options has what the table decides about reading a partition's files. The caller adds Select
// and ChunkBytes.
func (t *Table) Options(p hive.Partition) format.Options {
	return format.Options{Columns: t.Columns, Properties: p.Storage.Properties, Zone: t.Zone}
}

// NewReader opens a file of a partition that is stored as s says.
func NewReader(s hive.Storage, input format.Input, options format.Options) (format.Reader, error) {
	if err := checkStorage(s); err != nil {
		return nil, fmt.Errorf("%s: %w", input.Path, err)
	}
	options.Properties = s.Properties
	switch {
	case kindOf(s) == orcFile: // Hive reads ORC with the table's columns, whatever the partition's
		return orc.Open(input, options)
	case s.Columns != nil:
		return openOutdated(s, readColumns(s.SerDe, s.Columns), input, options)
	case s.SerDe == hive.OpenCSVSerDe && slices.ContainsFunc(options.Columns, func(c hive.Column) bool { return c.Type.Kind != hive.String }):
		return openOutdated(s, readColumns(s.SerDe, options.Columns), input, options)
	default:
		return open(s, input, options)
	}
}

func open(s hive.Storage, input format.Input, options format.Options) (format.Reader, error) {
	if IsText(s) {
		return text.Open(input, options, s.SerDe)
	}
	return parquet.Open(input, options)
}
