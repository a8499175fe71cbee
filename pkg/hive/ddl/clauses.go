package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/hive"
)

// fileFormat is what a STORED AS word stands for.
type fileFormat struct{ name, inputFormat, serDe string }

var fileFormats = []fileFormat{
	{"TEXTFILE", hive.TextInputFormat, hive.LazySimpleSerDe},
	{"ORC", hive.ORCInputFormat, hive.ORCSerDe},
	{"ORCFILE", hive.ORCInputFormat, hive.ORCSerDe},
	{"PARQUET", hive.ParquetInputFormat, hive.ParquetSerDe},
	{"PARQUETFILE", hive.ParquetInputFormat, hive.ParquetSerDe},
	{"JSONFILE", hive.TextInputFormat, hive.JSONSerDe},
	{"SEQUENCEFILE", "org.apache.hadoop.mapred.SequenceFileInputFormat", hive.LazySimpleSerDe},
	{"RCFILE", "org.apache.hadoop.hive.ql.io.RCFileInputFormat", "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe"},
	{"AVRO", "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat", "org.apache.hadoop.hive.serde2.avro.AvroSerDe"},
}

// delimiterClauses lists the parts of ROW FORMAT DELIMITED with the properties that they set.
var delimiterClauses = []struct{ phrase, property string }{
	{"FIELDS TERMINATED BY", "field.delim"},
	{"ESCAPED BY", "escape.delim"},
	{"COLLECTION ITEMS TERMINATED BY", "collection.delim"},
	{"MAP KEYS TERMINATED BY", "mapkey.delim"},
	{"LINES TERMINATED BY", "line.delim"},
	{"NULL DEFINED AS", "serialization.null.format"},
}

// clause reads one of the clauses after the columns. Spark takes them in any order.
func (s *script) clause() {
	storage := &s.table.Storage
	switch {
	case s.accept("COMMENT"):
		s.text()
	case s.accept("PARTITIONED BY"):
		s.list("(", ")", s.partitionKey)
	case s.accept("CLUSTERED BY", "SORTED BY", "SKEWED BY", "ON"):
		s.skipParentheses()
	case s.accept("INTO"):
		s.number("a number of buckets", 1, 1<<30)
		s.expect("BUCKETS")
	case s.accept("STORED AS DIRECTORIES"):
	case s.accept("ROW FORMAT DELIMITED"):
		for s.delimiter() {
		}
	case s.accept("ROW FORMAT SERDE"):
		s.serDe()
	case s.accept("WITH SERDEPROPERTIES"):
		s.properties(storage.Properties)
	case s.accept("STORED AS INPUTFORMAT"):
		storage.InputFormat = s.text()
		s.expect("OUTPUTFORMAT")
		s.text()
	case s.accept("STORED AS"):
		s.storedAs()
	case s.accept("STORED BY"):
		s.tableProperties[hive.StorageHandlerProperty] = s.next().text
	case s.accept("USING"):
		s.using()
	case s.accept("OPTIONS"):
		s.options()
	case s.accept("LOCATION"):
		storage.Location = s.text()
	case s.accept("TBLPROPERTIES"):
		s.properties(s.tableProperties)
	case s.sees("LIKE") || s.sees("AS"):
		s.failf("CREATE TABLE ... %s does not say what the columns are; save the output of SHOW CREATE TABLE", strings.ToUpper(s.peek(0).text))
	default:
		s.expected("a clause such as PARTITIONED BY, ROW FORMAT, STORED AS or LOCATION")
	}
}

// partitionKey reads a key's declaration or, as Spark prints it, the name of a declared column.
func (s *script) partitionKey() {
	t := s.table
	if after := s.peek(1); after.kind == symbol {
		i := hive.IndexOf(t.Columns, s.peek(0).text)
		if i < 0 {
			s.expected("a partition key with its type")
			return
		}
		s.next()
		t.PartitionKeys = append(t.PartitionKeys, t.Columns[i])
		t.Columns = slices.Delete(t.Columns, i, i+1)
	} else {
		t.PartitionKeys = append(t.PartitionKeys, s.column())
	}
	if key := t.PartitionKeys[len(t.PartitionKeys)-1]; key.Type.Kind >= hive.Array {
		s.failf("partition key %q must be of a primitive type", key.Name)
	}
}

func (s *script) delimiter() bool {
	for _, clause := range delimiterClauses {
		if !s.accept(clause.phrase) {
			continue
		}
		value := s.text()
		s.table.Storage.Properties[clause.property] = value
		switch {
		case clause.property == "field.delim":
			s.table.Storage.Properties["serialization.format"] = value
		case clause.property == "line.delim" && value != "\n" && value != "10":
			s.failf(`Hive allows only '\n' in LINES TERMINATED BY`)
		}
		return true
	}
	return false
}

func (s *script) serDe() {
	s.table.Storage.SerDe = s.text()
	if s.accept("WITH SERDEPROPERTIES") {
		s.properties(s.table.Storage.Properties)
	}
}

func (s *script) storedAs() {
	for _, format := range fileFormats {
		if s.accept(format.name) {
			s.table.Storage.InputFormat = format.inputFormat
			s.table.Storage.SerDe = cmp.Or(s.table.Storage.SerDe, format.serDe)
			return
		}
	}
	s.expected("a file format such as TEXTFILE, ORC or PARQUET")
}

// using reads the data source of a Spark table.
func (s *script) using() {
	switch {
	case s.accept("HIVE"):
	case s.sees("ORC") || s.sees("PARQUET"):
		s.storedAs()
	case s.sees("TEXT"):
		s.failf("USING text leaves out the table's delimiters; in Spark, save the output of SHOW CREATE TABLE %s AS SERDE", s.table.FullName())
	default:
		s.failf("USING %s is a Spark data source that Hive cannot read; only ORC, Parquet and Hive tables are supported", s.peek(0).text)
	}
}

func (s *script) options() {
	options := map[string]string{}
	s.properties(options)
	for _, key := range slices.Sorted(maps.Keys(options)) {
		switch lower := strings.ToLower(key); {
		case lower == "path":
			s.table.Storage.Location = options[key]
		case s.table.Storage.InputFormat == "":
			s.failf("write ROW FORMAT and STORED AS in place of the option %q", key)
		default:
			s.table.Storage.Properties[key] = options[key]
		}
	}
}

func (s *script) properties(into map[string]string) {
	if s.accept("( )") {
		return
	}
	s.list("(", ")", func() {
		key := s.propertyText()
		s.accept("=")
		into[key] = s.propertyText()
	})
}

// propertyText also takes Spark's unquoted keys and values.
func (s *script) propertyText() string {
	if kind := s.peek(0).kind; kind != word && kind != quotedName {
		return s.text()
	}
	parts := []string{s.next().text}
	for s.accept(".") {
		parts = append(parts, s.next().text)
	}
	return strings.Join(parts, ".")
}

// finish applies Hive's defaults. The table's properties override the SerDe's.
func (s *script) finish() *hive.Table {
	storage := &s.table.Storage
	storage.InputFormat = cmp.Or(storage.InputFormat, hive.TextInputFormat)
	storage.SerDe = cmp.Or(storage.SerDe, hive.LazySimpleSerDe)
	maps.Copy(storage.Properties, s.tableProperties)
	return s.table
}
