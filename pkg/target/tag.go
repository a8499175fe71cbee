package target

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/hivetail/hivetail/pkg/clickhouse"
)

// The hidden columns.
const (
	hiddenPrefix = "_hivetail_"
	sourceColumn = "_hivetail_source"
	sourceType   = "LowCardinality(String)"
	rowColumn    = "_hivetail_row"
	rowType      = "UInt64"
)

// A row's place in the log has 8 bits of shard, 38 of offset and 18 of index.
const (
	indexBits  = 18
	shardShift = 56
	maxOffset  = 1<<(shardShift-indexBits) - 1
)

func place(shard int, offset int64) uint64 {
	return uint64(shard)<<shardShift | uint64(offset)<<indexBits
}

func offsetOf(place uint64) int64 { return int64(place >> indexBits & maxOffset) }

// inOffsets selects the rows from a shard's offsets first to last.
func inOffsets(shard int, first, last int64) string {
	return fmt.Sprintf("%s BETWEEN %d AND %d", rowColumn, place(shard, first), place(shard, min(last, maxOffset))|(1<<indexBits-1))
}

// Generation is one version of a Hive partition.
type Generation struct{ Partition, Token string }

// origin is a generation, and the deployment that loaded it.
type origin struct {
	Generation
	deployment string
}

// deploymentOf shortens the name of one life of a pipeline's topics.
func deploymentOf(incarnation string) string { return digest(incarnation) }

func digest(text string) string { return fmt.Sprintf("%016x", xxh3.HashString(text)) }

// source starts the tag of every row from this source. A tag, the value of the source column, has
// five fields with tabs between: table, location, partition, generation and deployment.
func (s *site) source() string { return escape(s.hive.FullName()) + "\t" + escape(s.location) + "\t" }

func (s *site) tag(o origin) string {
	return s.source() + escape(o.Partition) + "\t" + escape(o.Token) + "\t" + o.deployment
}

func (s *site) tags(origins []origin) string {
	tags := make([]string, len(origins))
	for i, o := range origins {
		tags[i] = s.tag(o)
	}
	return clickhouse.Strings(tags)
}

// ofSource selects the rows in which column holds a tag of this source.
func (s *site) ofSource(column string) string {
	return fmt.Sprintf("startsWith(%s, %s)", column, clickhouse.String(s.source()))
}

func ofDeployment(column, deployment string) string {
	return fmt.Sprintf("endsWith(%s, %s)", column, clickhouse.String("\t"+deployment))
}

// ofPartitions is ofSource, narrowed if that is cheap. Callers still sort out the partitions.
func (s *site) ofPartitions(column string, partitions []string) string {
	if len(partitions) != 1 {
		return s.ofSource(column)
	}
	return fmt.Sprintf("startsWith(%s, %s)", column, clickhouse.String(s.source()+escape(partitions[0])+"\t"))
}

func parseTag(tag string) (origin, error) {
	if fields := strings.Split(tag, "\t"); len(fields) == 5 {
		partition, badPartition := unescape(fields[2])
		token, badToken := unescape(fields[3])
		if badPartition == nil && badToken == nil {
			return origin{Generation{partition, token}, fields[4]}, nil
		}
	}
	return origin{}, fmt.Errorf("%s holds %q, which this hivetail cannot read: run the release that wrote it, or a later one", sourceColumn, tag)
}

func unescape(text string) (string, error) { return strconv.Unquote(`"` + text + `"`) }

// escape gives valid UTF-8 with no tab. Unlike strconv.Quote, it
// does not change with the version of Unicode.
func escape(text string) string {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r < ' ' || r == '\\' || r == '"' || r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
