package config

import "time"

// Pipeline carries one Hive table into one ClickHouse table. Source column names in it are in
// lower case.
type Pipeline struct {
	Name    string    `yaml:"-"`
	Source  Source    `yaml:"source" doc:"The Hive table."`
	Clean   Clean     `yaml:"clean" doc:"Tidies each line of text before it is split."`
	Dedup   *Dedup    `yaml:"dedup" doc:"Drops repeated rows; {} compares whole rows."`
	Count   []string  `yaml:"count" holds:"columns" doc:"Columns whose values are counted; A+B is a combined key."`
	Collect []Collect `yaml:"collect" doc:"Gathers a column's values by group."`
	ID      *ID       `yaml:"id" doc:"Numbers the rows."`
	Sink    Sink      `yaml:"sink" doc:"The ClickHouse table."`
	Shards  int       `yaml:"shards" default:"1" doc:"The Kafka partitions of the pipeline, and so the most replicas that can share it."`

	defaulted bool // so a zero, as in max_rejects: 0%, is meant
}

// MaxShards bounds Pipeline.Shards: a row's place in the log has eight bits for the shard.
const MaxShards = 256

// Stateful reports whether the pipeline keeps keys, counts or sets.
func (p *Pipeline) Stateful() bool { return p.Dedup != nil || len(p.Count)+len(p.Collect) > 0 }

// HasDedupStage reports whether rows pass through the dedup service.
func (p *Pipeline) HasDedupStage() bool { return p.Stateful() || p.ID != nil }

// Source is the Hive table.
type Source struct {
	Table      string        `yaml:"table" flag:"-" doc:"The table in the metastore, as db.table."`
	DDL        string        `yaml:"ddl" holds:"path" flag:"-" doc:"A file with the CREATE TABLE, in place of table."`
	Location   string        `yaml:"location" holds:"path" doc:"The table's directory, as hdfs://host:port/path or a local path. It overrides LOCATION."`
	Partitions []string      `yaml:"partitions" doc:"Ranges of partitions, such as dt>=2023-06-01,dt<2023-07-01. A comma means and; further ranges mean or."`
	Discover   Discovery     `yaml:"discover" enum:"directories,metastore" doc:"Where partitions are found. Left out: metastore for a table named there, unless location is set."`
	Include    []string      `yaml:"include" doc:"Patterns of the only file names to read, such as *.log. A pattern that starts with . or _ adds hidden files instead."`
	Exclude    []string      `yaml:"exclude" doc:"Patterns of file and subdirectory names to leave out, such as *.bak."`
	Timezone   string        `yaml:"timezone" default:"UTC" doc:"The zone of Hive's wall-clock timestamps, such as Asia/Shanghai."`
	Rewrites   Rewrites      `yaml:"rewrites" enum:"auto,replace,append" default:"auto" doc:"What happens when files already read change."`
	Settle     time.Duration `yaml:"settle" default:"10s" doc:"How long a rewritten partition must stay unchanged before it is judged."`
}

// Discovery is where partitions are found.
type Discovery string

// The kinds of Discovery.
const (
	DiscoverDirectories Discovery = "directories"
	DiscoverMetastore   Discovery = "metastore"
)

// Rewrites is what happens when files already read change.
type Rewrites string

// The kinds of Rewrites.
const (
	RewritesAuto    Rewrites = "auto"
	RewritesReplace Rewrites = "replace"
	RewritesAppend  Rewrites = "append"
)

// Clean tidies lines of text before they are split.
type Clean struct {
	Whitespace string `yaml:"whitespace" enum:"collapse" doc:"Trims the line and turns each run of white space into one blank."`
	Fields     int    `yaml:"fields" doc:"Drops lines with any other number of fields."`
}

// Dedup drops repeated rows.
type Dedup struct {
	Key         []string      `yaml:"key" holds:"columns" doc:"The columns that identify a row. Left out: all."`
	Scope       Scope         `yaml:"scope" enum:"partition,table" default:"partition" doc:"The rows among which a key is unique."`
	ExpireAfter time.Duration `yaml:"expire_after" doc:"Forgets a partition's keys once it has been quiet this long. Left out: never."`
}

// Scope is the set of rows within which a key is unique.
type Scope string

// The kinds of Scope.
const (
	ScopePartition Scope = "partition"
	ScopeTable     Scope = "table"
)

// Collect gathers a column's values by group.
type Collect struct {
	By     []string `yaml:"by" holds:"columns" doc:"The columns of the group."`
	Column string   `yaml:"column" holds:"columns" doc:"The column whose values are gathered."`
}

// ID numbers the rows.
type ID struct {
	Column   string `yaml:"column" doc:"The target column that gets the IDs."`
	Sequence string `yaml:"sequence" doc:"Shares one counter between tables. Left out: the target table has its own."`
}

// Sink is the ClickHouse table.
type Sink struct {
	Table        string            `yaml:"table" flag:"into" doc:"The target, as db.table. It is created, with its database, if missing."`
	OrderBy      []string          `yaml:"order_by" holds:"items" doc:"The sort key of a table that hivetail creates."`
	Types        map[string]string `yaml:"types" doc:"ClickHouse types, by column, in place of the default mapping for a table that hivetail creates."`
	Nulls        Nulls             `yaml:"nulls" enum:"reject,default" default:"reject" doc:"What happens to a NULL bound for a column that is not Nullable."`
	OutOfRange   OutOfRange        `yaml:"out_of_range" enum:"reject,clamp" default:"reject" doc:"What happens to a value that its column cannot hold exactly."`
	SkipColumns  []string          `yaml:"skip_columns" holds:"columns" doc:"Source columns that are not loaded."`
	AddColumns   bool              `yaml:"add_columns" doc:"Adds to the target the source columns that it lacks."`
	ExistingRows ExistingRows      `yaml:"existing_rows" enum:"refuse,keep" default:"refuse" doc:"What happens when the target has rows from elsewhere."`
	BatchRows    int               `yaml:"batch_rows" default:"1000000" doc:"The most rows in one insert."`
	MaxRejects   Share             `yaml:"max_rejects" default:"1%" doc:"A rewrite with a greater share of rejected rows does not replace the old rows."`
}

// Nulls is what happens to a NULL bound for a column that is not Nullable.
type Nulls string

// The kinds of Nulls.
const (
	NullsReject  Nulls = "reject"
	NullsDefault Nulls = "default"
)

// OutOfRange is what happens to a value that its column cannot hold exactly.
type OutOfRange string

// The kinds of OutOfRange.
const (
	OutOfRangeReject OutOfRange = "reject"
	OutOfRangeClamp  OutOfRange = "clamp"
)

// ExistingRows is what happens when the target has rows from elsewhere.
type ExistingRows string

// The kinds of ExistingRows.
const (
	ExistingRowsRefuse ExistingRows = "refuse"
	ExistingRowsKeep   ExistingRows = "keep"
)
