//go:build long && linux

package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestJobB(t *testing.T) {
	s := newStage(t, sample.Orders())
	local := s.Path(path.Join("local", s.table.Partition))
	_, err := s.table.Write(t.Context(), storage.Local(), local, s.rows)
	require.NoError(t, err)
	duckdb, err := devstack.DuckDB(t.Context())
	require.NoError(t, err)
	var types []string
	for _, name := range s.table.Names() {
		kind := regexp.MustCompile("`" + name + "`" + ` (?:Nullable\()?(\w+)`).FindStringSubmatch(s.table.Structure())[1]
		types = append(types, fmt.Sprintf("'%s': '%s'", name, cmp.Or(map[string]string{"Int32": "INTEGER", "Int64": "BIGINT"}[kind], "VARCHAR")))
	}
	csv := fmt.Sprintf(`read_csv('%s/*', delim='\t', header=false, quote='', escape='', auto_detect=false, hive_partitioning=false, columns={%s})`, local, strings.Join(types, ", "))

	for _, columns := range []string{"area,type", "order_id", "user_id"} {
		// Grouping sets let a peer count both columns in one pass.
		sql := func(from string) string {
			a, b, two := strings.Cut(columns, ",")
			if !two {
				return fmt.Sprintf("SELECT '%s', %[1]s, count(*) AS n FROM %s GROUP BY %[1]s HAVING n > 1", a, from)
			}
			return fmt.Sprintf("SELECT CASE WHEN grouping(%s) = 0 THEN '%[1]s' ELSE '%s' END, CASE WHEN grouping(%[1]s) = 0 THEN %[1]s::text ELSE %[2]s::text END,"+
				" count(*) AS n FROM %s GROUP BY GROUPING SETS ((%[1]s), (%[2]s)) HAVING n > 1", a, b, from)
		}
		race(t, "B "+columns+", local",
			contender{"hivetail", nil, s.hivetail("dups", "table.sql", "--location", "local", "--columns", columns), s.printed},
			contender{"DuckDB", nil, func() int64 {
				return execute(t, s.Site, duckdb, "-c", "SET preserve_insertion_order = false; COPY ("+sql(csv)+`) TO '/dev/stdout' (DELIMITER '\t', HEADER false)`)
			}, s.printed},
			contender{"ClickHouse", nil, s.clickhouse(sql(s.localFiles(local))), s.printed})
		race(t, "B "+columns+", HDFS",
			contender{"hivetail", nil, s.hivetail("dups", "table.sql", "--columns", columns), s.printed},
			contender{"ClickHouse", nil, s.clickhouse(sql(s.files())), s.printed})
	}
	t.Run("live", s.liveCounts)
}

var statusURL = regexp.MustCompile(`status=(\S+)`)

func (s *stage) liveCounts(t *testing.T) {
	s.Write("hivetail.yaml", fmt.Sprintf("listen: 127.0.0.1:0\nclickhouse: {url: %q}\npipelines: {p: {source: {ddl: table.sql}, count: [user_id], sink: {table: t}}}\n", s.db.URL()))
	service := s.Start("run", "-c", "hivetail.yaml")
	rig.Await(t, true, func() bool {
		return s.db.Query(t, "EXISTS t") == "1" && s.db.Query(t, "SELECT count() FROM t") == fmt.Sprint(s.rows.Count)
	})
	top := strings.Fields(s.db.Query(t, "SELECT user_id, count() AS n FROM t GROUP BY 1 ORDER BY n DESC, 1 LIMIT 1"))
	base := statusURL.FindStringSubmatch(service.Log())[1] + "/api/v1/pipelines/p/counts/user_id"
	for name, question := range map[string]string{"count of one value": "/value?value=" + top[0], "top 100": "/top?limit=100"} {
		var seconds []float64
		for range 5 {
			began := time.Now()
			response, err := http.Get(base + question)
			require.NoError(t, err)
			answer, err := io.ReadAll(response.Body)
			require.NoError(t, cmp.Or(err, response.Body.Close()))
			seconds = append(seconds, time.Since(began).Seconds())
			require.Contains(t, string(answer), fmt.Sprintf(`"count":%s`, top[1]))
		}
		fmt.Printf("| live, user_id | %s | %.1f ms; the first time %.1f ms | %d MiB |\n", name, 1000*median(seconds), 1000*seconds[0], peakOf(service.PID())>>20)
	}
	service.Stop()
}

func TestJobC(t *testing.T) {
	s := newStage(t, sample.UserValues())
	fs := s.hdfs.FS(t)
	const nulls = " SETTINGS format_tsv_null_representation = ''"
	prepare := func() {
		require.NoError(t, fs.RemoveAll(t.Context(), s.hdfs.Path("out")))
		require.NoError(t, fs.MkdirAll(t.Context(), s.hdfs.Path("out")))
	}
	answer := func() string {
		return s.db.Query(t, fmt.Sprintf("SELECT count(), min(id), max(id), sum(cityHash64(id)), sum(cityHash64(userid, value))"+
			" FROM hdfs('%s/*', 'TSV', 'id UInt64, userid String, value String')", s.hdfs.URL("out")))
	}
	race(t, "C, HDFS to HDFS",
		contender{"hivetail", prepare, s.hivetail("number", "table.sql", "--output", s.hdfs.URL("out")), answer},
		contender{"ClickHouse", prepare, s.clickhouse(fmt.Sprintf("INSERT INTO FUNCTION hdfs('%s/all', 'TSV', 'id UInt64, %s') SELECT rowNumberInAllBlocks() + 1, * FROM %s",
			s.hdfs.URL("out"), s.table.Structure(), s.files()) + nulls), answer},
		contender{"a plain copy by colinmarc/hdfs alone", prepare, s.copyFiles(t, func(entry storage.Entry, name string) error {
			from, err := s.hdfs.Client.Open(entry.Path)
			if err != nil {
				return err
			}
			to, err := s.hdfs.Client.Create(name)
			if err != nil {
				return err
			}
			_, err = io.CopyBuffer(to, from, make([]byte, 128<<10))
			return cmp.Or(err, testenv.CloseHDFS(to), from.Close())
		}), nil},
		contender{"a plain copy by hivetail's own HDFS client", prepare, s.copyFiles(t, func(entry storage.Entry, name string) error {
			from, err := fs.Open(t.Context(), entry)
			if err != nil {
				return err
			}
			to, err := fs.Create(t.Context(), name)
			if err != nil {
				return err
			}
			_, err = io.CopyBuffer(to, io.NewSectionReader(from, 0, from.Size()), make([]byte, 256<<10))
			return cmp.Or(err, to.Close(), from.Close())
		}), nil})
}

// copyFiles copies the table's files, two at a time.
func (s *stage) copyFiles(t *testing.T, copyFile func(from storage.Entry, to string) error) func() int64 {
	files, err := s.hdfs.FS(t).List(t.Context(), s.hdfs.Path("text", s.table.Partition))
	require.NoError(t, err)
	return func() int64 {
		var copying errgroup.Group
		copying.SetLimit(2)
		for _, entry := range files {
			copying.Go(func() error { return copyFile(entry, s.hdfs.Path("out", path.Base(entry.Path))) })
		}
		require.NoError(t, copying.Wait())
		return 0
	}
}

func TestJobD(t *testing.T) {
	site := rig.New(t)
	file, err := os.Create(site.Path("lines"))
	require.NoError(t, err)
	out, random, lines := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1)), scaled(t, 10_000_000)
	for range lines {
		n := random.Int64N(lines / 2)
		layout := [...]string{"2012-%d-%d user%d\n", "  2012-%d-%d \t user%d \n", "2012-%d-%d   user%d\n", "2012-%d-%d user%d extra\n"}[random.IntN(31)/10]
		_, err := fmt.Fprintf(out, layout, 1+n%12, 1+n%28, n)
		require.NoError(t, err)
	}
	require.NoError(t, cmp.Or(out.Flush(), file.Close()))
	race(t, "D",
		contender{
			"hivetail", func() { require.NoError(t, os.RemoveAll(site.Path("clean"))) },
			func() int64 { return execute(t, site, site.Binary, "clean", "lines", "clean", "--fields", "2") },
			func() string {
				execute(t, site, "sh", "-c", "cat clean/[!_]*")
				return digest(t, site.Path("out"))
			},
		},
		contender{"awk and sort -u", nil, func() int64 {
			execute(t, site, "sh", "-c", `export LC_ALL=C; awk 'NF == 2 { print $1, $2 }' lines | sort -u -S 1G --parallel 2`)
			return 0
		}, func() string { return digest(t, site.Path("out")) }})
}

func TestSmallInputs(t *testing.T) {
	s := &stage{Site: rig.New(t), t: t, db: testenv.OwnClickHouse(t), table: sample.AdEvents()}
	_, err := s.table.Write(t.Context(), storage.Local(), s.Path(path.Join("text", s.table.Partition)), sample.Rows{Seed: 1, Count: 1000})
	require.NoError(t, err)
	s.Write("table.sql", s.table.DDL(s.Path("text")))
	race(t, "load of 1,000 rows, with dedup and IDs",
		contender{"hivetail", s.emptyTarget("id UInt64"), s.hivetail("load", "table.sql", "--clickhouse", s.db.URL(), "--into", "t", "--dedup", "--id", "id"), nil})
	race(t, "dups of 1,000 rows", contender{"hivetail", nil, s.hivetail("dups", "table.sql", "--columns", "ad_id,client_city"), nil})
}
