//go:build long && linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// TestJobsOnShapes runs dups, collect, number and clean on local tables that they are not tuned to.
func TestJobsOnShapes(t *testing.T) {
	t.Setenv("HIVETAIL_BENCH_RUNS", cmp.Or(os.Getenv("HIVETAIL_BENCH_RUNS"), "1"))
	db := testenv.OwnClickHouse(t)
	// The columns to count, to group by, and to collect.
	columns := map[string][3]string{
		"wide": {"c297", "page", "c297"}, "narrow": {"n", "page", "n"}, "long": {"body", "page", "body"},
		"tiny": {"visitor", "page", "visitor"}, "huge": {"visitor", "page", "visitor"},
		"duplicates": {"visitor", "page", "visitor"}, "hot": {"visitor", "visitor", "page"},
	}
	for _, shape := range sample.Shapes() {
		chosen, known := columns[shape.Label]
		if !known {
			continue
		}
		t.Run(shape.Label, func(t *testing.T) {
			s := &stage{Site: rig.New(t), t: t, db: db, table: shape.Table, rows: sample.Rows{Seed: 1, Count: scaled(t, shape.FullRows), Files: shape.Files}}
			dir := s.Path(path.Join("text", shape.Partition))
			_, err := shape.Write(t.Context(), storage.Local(), dir, s.rows)
			require.NoError(t, err)
			s.Write("table.sql", shape.DDL(s.Path("text")))
			counted, group, value := chosen[0], chosen[1], chosen[2]
			s.raceDups(t, shape.Label, dir, counted)
			s.raceCollect(t, shape.Label, dir, group, value)
			s.raceNumber(t, shape.Label, dir)
			s.raceClean(t, shape.Label, dir)
			if shape.Label == "narrow" { // its state is some ten times the share of this memory that state gets
				s.raceCollect(t, "narrow, in 64 MiB", dir, group, value, "--memory", "64MiB")
				s.raceClean(t, "narrow, in 64 MiB", dir, "--memory", "64MiB")
			}
		})
	}
}

func (s *stage) localFiles(dir string) string {
	return fmt.Sprintf("file('%s/*', 'TSV', '%s')", dir, s.table.Structure())
}

func (s *stage) printed() string { return digest(s.t, s.Path("out")) }

func (s *stage) raceDups(t *testing.T, label, dir, column string) {
	race(t, "dups, "+label,
		contender{"hivetail", nil, s.hivetail("dups", "table.sql", "--columns", column), s.printed},
		contender{"ClickHouse", nil, s.clickhouse(fmt.Sprintf("SELECT '%s', %[1]s, count() AS rows FROM %s GROUP BY %[1]s HAVING rows > 1", column, s.localFiles(dir))), s.printed})
}

// raceCollect lets ClickHouse give a group's values in any order.
func (s *stage) raceCollect(t *testing.T, label, dir, group, value string, flags ...string) {
	answer := func() string {
		return s.db.Query(t, fmt.Sprintf("SELECT count(), sum(cityHash64(key, arraySort(JSONExtractArrayRaw(set)))) FROM file('%s', 'TSVRaw', 'key String, set String')", s.Path("out")))
	}
	race(t, "collect, "+label,
		contender{"hivetail", nil, s.hivetail(append([]string{"collect", "table.sql", "--by", group, "--column", value}, flags...)...), answer},
		contender{"ClickHouse", nil, s.clickhouse(fmt.Sprintf("SELECT %s, toJSONString(groupUniqArray(%s)) FROM %s GROUP BY %[1]s SETTINGS output_format_json_quote_decimals = 0,"+
			" output_format_json_quote_64bit_integers = 0, output_format_decimal_trailing_zeros = 1 FORMAT TSVRaw", group, value, s.localFiles(dir))), answer})
}

func (s *stage) raceNumber(t *testing.T, label, dir string) {
	s.raceLines(t, "number, "+label, []string{"number", "table.sql", s.table.Partition, "--output", "made"},
		"awk", `cd `+dir+` && awk '{ print NR "\t" $0 }' *`)
}

func (s *stage) raceClean(t *testing.T, label, dir string, flags ...string) {
	s.raceLines(t, "clean, "+label, append([]string{"clean", dir, "made"}, flags...),
		"awk and sort -u", `cd `+dir+` && awk '{ $1 = $1; print }' * | sort -u -S 1G --parallel 2`)
}

// raceLines compares the files that a command puts in the directory "made" with what a script prints.
func (s *stage) raceLines(t *testing.T, job string, args []string, peer, script string) {
	race(t, job,
		contender{"hivetail", func() { require.NoError(t, os.RemoveAll(s.Path("made"))) }, s.hivetail(args...), func() string {
			execute(t, s.Site, "sh", "-c", "find made -type f -exec cat {} +")
			return s.printed()
		}},
		contender{peer, nil, func() int64 {
			execute(t, s.Site, "sh", "-c", "export LC_ALL=C; "+script)
			return 0
		}, s.printed})
}
