package config

import "time"

// Pipeline carries one Hive table into one ClickHouse table. Source column names in it are in
// lower case.
type Pipeline struct {
	Name    string    `yaml:"-"`
	Source  Source    `yaml:"source"`
	Clean   Clean     `yaml:"clean"`
	Dedup   *Dedup    `yaml:"dedup"`
	Count   []string  `yaml:"count"` // A+B is a combined key
	Collect []Collect `yaml:"collect"`
	ID      *ID       `yaml:"id"`
	Sink    Sink      `yaml:"sink"`
	Shards  int       `yaml:"shards"`
}

// MaxShards bounds Pipeline.Shards: a row's place in the log has eight bits for the shard.
const MaxShards = 256

// Stateful reports whether the pipeline keeps keys, counts or sets.
func (p *Pipeline) Stateful() bool { return p.Dedup != nil || len(p.Count)+len(p.Collect) > 0 }

// HasDedupStage reports whether rows pass through the dedup service.
func (p *Pipeline) HasDedupStage() bool { return p.Stateful() || p.ID != nil }

// Source is the Hive table.
type Source struct {
	Table      string        `yaml:"table"`
	DDL        string        `yaml:"ddl"`
	Location   string        `yaml:"location"`
	Partitions []string      `yaml:"partitions"`
	Discover   Discovery     `yaml:"discover"`
	Include    []string      `yaml:"include"`
	Exclude    []string      `yaml:"exclude"`
	Timezone   string        `yaml:"timezone"`
	Rewrites   Rewrites      `yaml:"rewrites"`
	Settle     time.Duration `yaml:"settle"` // the quiet period before a rewrite is judged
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
	Whitespace string `yaml:"whitespace"` // empty, or collapse
	Fields     int    `yaml:"fields"`
}

// Dedup drops repeated rows.
type Dedup struct {
	Key         []string      `yaml:"key"` // empty: the whole row
	Scope       Scope         `yaml:"scope"`
	ExpireAfter time.Duration `yaml:"expire_after"`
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
	By     []string `yaml:"by"`
	Column string   `yaml:"column"`
}

// ID numbers the rows.
type ID struct {
	Column   string `yaml:"column"`
	Sequence string `yaml:"sequence"` // empty: one for the target table
}

// Sink is the ClickHouse table.
type Sink struct {
	Table        string            `yaml:"table"`
	OrderBy      []string          `yaml:"order_by"`
	Types        map[string]string `yaml:"types"`
	Nulls        Nulls             `yaml:"nulls"`
	OutOfRange   OutOfRange        `yaml:"out_of_range"`
	SkipColumns  []string          `yaml:"skip_columns"`
	AddColumns   bool              `yaml:"add_columns"`
	ExistingRows ExistingRows      `yaml:"existing_rows"`
	BatchRows    int               `yaml:"batch_rows"`
	MaxRejects   Share             `yaml:"max_rejects"`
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
