package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/record"
)

// Sum stands for a set of rows, whatever their order.
type Sum struct {
	Rows     int64  `json:"_hivetail_rows"`
	Checksum uint64 `json:"_hivetail_checksum"`
}

type labelledSum struct {
	Label string `json:"_hivetail_source"`
	Sum
}

// Comparison has ClickHouse sum up both the table's rows and the source's, in the same way, without
// changing the table. It is for one goroutine.
type Comparison struct {
	// Expiring says that the table's TTL depends on a column that is not compared. The table may then
	// rightly have fewer rows than the source.
	Expiring bool

	target  *Target
	columns []string
	summary string // the aggregates
	living  string // the rows that no TTL is about to remove

	pending sample
	source  map[string]Sum
}

// comparisonBytes bounds what the server holds in memory for one query.
const comparisonBytes = 32 << 20

// Compare starts a comparison over some of the table's columns. It leaves out rows that the table's
// TTL removes within the hour, and the values of columns with a TTL of their own.
func (t *Target) Compare(ctx context.Context, columns []string) (*Comparison, error) {
	pinned, err := t.pin(ctx)
	if err != nil {
		return nil, err
	}
	c := &Comparison{target: pinned, living: "1", source: map[string]Sum{}}
	described, err := clickhouse.Select[struct {
		Name string
		TTL  string `json:"ttl_expression"`
	}](ctx, pinned.client, "DESCRIBE TABLE "+t.table.SQL())
	if err != nil {
		return nil, err
	}
	fading := map[string]bool{}
	for _, d := range described {
		fading[d.Name] = d.TTL != ""
	}
	var hashed, declared []string
	for _, name := range columns {
		found := pinned.shape.find(name)
		if found == nil {
			return nil, fmt.Errorf("%s has no column %q to compare", t.table, name)
		}
		c.columns, declared = append(c.columns, found.Name), append(declared, definition(found.Column))
		if !fading[found.Name] {
			hashed = append(hashed, found.Name)
		}
	}
	c.summary = fmt.Sprintf("count() AS _hivetail_rows, sum(%s) AS _hivetail_checksum", rowHash(hashed))
	return c, c.allowForTTL(ctx, strings.Join(declared, ", "))
}

// rowHash tells NULL from every value, and one column's end from the next one's start.
func rowHash(columns []string) string {
	if len(columns) == 0 {
		return "toUInt64(0)"
	}
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = clickhouse.Ident(name)
	}
	return "cityHash64(formatRow('RowBinary', " + strings.Join(quoted, ", ") + "))"
}

func (c *Comparison) allowForTTL(ctx context.Context, structure string) error {
	t := c.target
	if len(t.shape.expiry) == 0 {
		return nil
	}
	soon, err := clickhouse.Value[int64](ctx, t.client, "SELECT toUnixTimestamp(now()) + 3600")
	if err != nil {
		return err
	}
	var rules []string
	for _, rule := range t.shape.expiry {
		// To ClickHouse, a time of zero is no time.
		rules = append(rules, fmt.Sprintf("NOT ifNull(toUnixTimestamp(toDateTime(%s)) BETWEEN 1 AND %d AND (%s), 0)", rule.time, soon, rule.condition))
	}
	living := strings.Join(rules, " AND ")
	const unknownIdentifier = 47
	_, err = clickhouse.SelectFrom[Sum](ctx, t.client, "SELECT count() FROM sent WHERE "+living, clickhouse.External{Name: "sent", Structure: structure, Format: "RowBinary"})
	if c.Expiring = clickhouse.Is(err, unknownIdentifier); c.Expiring {
		return nil
	}
	c.living = living
	return err
}

// Add counts rows of the source. The body has the compared columns, and perhaps record.KeepColumn
// and others. It may be released when Add returns.
func (c *Comparison) Add(ctx context.Context, partition string, body record.Body) error {
	var rows Rows
	if err := rows.fill(body); err != nil || rows.Wanted() == 0 {
		return err
	}
	var compared record.Body
	for _, name := range c.columns {
		i := slices.IndexFunc(body, func(found record.Column) bool { return found.Field.Name == name })
		if i < 0 {
			return fmt.Errorf("the source's rows have no column %q to compare", name)
		}
		compared = append(compared, body[i])
	}
	rows.values = compared
	if err := c.pending.add(c.target, &rows, "="+escape(partition)); err != nil || c.pending.expanded < comparisonBytes {
		return err
	}
	return c.flush(ctx)
}

func (c *Comparison) flush(ctx context.Context) error {
	if c.pending.expanded == 0 {
		return nil
	}
	sums, err := clickhouse.SelectFrom[labelledSum](ctx, c.target.client,
		fmt.Sprintf("SELECT %s, %s FROM sent WHERE %s GROUP BY %[1]s", sourceColumn, c.summary, c.living), c.pending.table(), reading())
	c.pending.data.Reset()
	c.pending.expanded = 0
	for _, s := range sums {
		partition, err := unescape(strings.TrimPrefix(s.Label, "="))
		if err != nil {
			return err
		}
		c.source[partition] = c.source[partition].Plus(s.Sum)
	}
	return err
}

// Plus stands for the rows of both.
func (s Sum) Plus(other Sum) Sum { return Sum{s.Rows + other.Rows, s.Checksum + other.Checksum} }

// Source sums up what was added, by partition. Those with no rows are left out.
func (c *Comparison) Source(ctx context.Context) (map[string]Sum, error) {
	return c.source, c.flush(ctx)
}

// Table sums up the rows that hivetail has loaded for the partitions named, or for all if there are
// none. Those with no rows are left out.
func (c *Comparison) Table(ctx context.Context, partitions ...string) (map[string]Sum, error) {
	t := c.target
	if err := t.sync(ctx, t.shape); err != nil {
		return nil, err
	}
	sums, err := clickhouse.Select[labelledSum](ctx, t.client, fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s AND %s AND %s GROUP BY %[1]s",
		sourceColumn, c.summary, t.table.SQL(), t.ofPartitions(sourceColumn, partitions), t.within(partitions), c.living), everyShard())
	if err != nil {
		return nil, err
	}
	result, wanted := map[string]Sum{}, setOf(partitions)
	for _, s := range sums {
		o, err := parseTag(s.Label)
		if err != nil {
			return nil, err
		}
		if len(partitions) == 0 || wanted[o.Partition] {
			result[o.Partition] = result[o.Partition].Plus(s.Sum)
		}
	}
	return result, nil
}
