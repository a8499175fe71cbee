package hive

// Table is a Hive table's definition.
type Table struct {
	Database, Name string
	Columns        []Column // without the partition keys
	PartitionKeys  []Column
	Storage        Storage
}

// Storage says where the files of a table or partition are and how Hive reads them.
type Storage struct {
	Location    string
	InputFormat string // a Java class name
	SerDe       string // a Java class name
	// Properties holds the SerDe's and the table's properties, merged as Hive merges them.
	// ROW FORMAT clauses appear under Hive's own keys, such as field.delim.
	Properties map[string]string
	// Columns are those that a partition was made with, if the table's have changed since.
	Columns []Column
}

// Partition is one directory of a table. An unpartitioned table has a single one with no name.
type Partition struct {
	Name    string   // escaped as in a path: dt=2023-06-07/hr=07
	Values  []string // unescaped, in the order of the table's partition keys
	Storage Storage
}
