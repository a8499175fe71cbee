package hive

// The Java classes by which Hive names its common formats.
const (
	TextInputFormat    = "org.apache.hadoop.mapred.TextInputFormat"
	ORCInputFormat     = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat"
	ParquetInputFormat = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"

	LazySimpleSerDe = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
	OpenCSVSerDe    = "org.apache.hadoop.hive.serde2.OpenCSVSerde"
	JSONSerDe       = "org.apache.hadoop.hive.serde2.JsonSerDe"
	ORCSerDe        = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"
	ParquetSerDe    = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
)

// StorageHandlerProperty names the class of a table that is STORED BY another system.
const StorageHandlerProperty = "storage_handler"
