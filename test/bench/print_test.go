//go:build long && linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/sample"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

// likeHivetail makes ClickHouse spell values as hivetail does, and print all of them.
const likeHivetail = ` SETTINGS engine_file_truncate_on_insert = 1, output_format_decimal_trailing_zeros = 1, output_format_json_quote_decimals = 1,
	output_format_json_quote_64bit_integers = 0, output_format_json_escape_forward_slashes = 0, output_format_pretty_max_rows = 1000000000,
	output_format_pretty_max_value_width = 0, output_format_pretty_row_numbers = 0, output_format_pretty_color = 0, output_format_pretty_fallback_to_vertical = 0`

// printing is a shape in local files of each kind, and in ClickHouse's table t.
type printing struct {
	*rig.Site
	t     *testing.T
	db    *testenv.Database
	shape sample.Shape
}

// TestPrinting runs cat and query on a quarter of each shape's rows.
func TestPrinting(t *testing.T) {
	site := rig.New(t)
	db := testenv.OwnClickHouse(t, devstack.ClickHouseOptions{Config: "<user_files_path>" + site.Dir + "/</user_files_path>"})
	for _, shape := range sample.Shapes() {
		if shape.Label == "duplicates" || shape.Label == "hot" {
			continue // printing does not look at keys
		}
		t.Run(shape.Label, func(t *testing.T) {
			p := printing{site, t, db, shape}
			p.write()
			for _, kind := range []string{"TEXTFILE", "ORC", "PARQUET"} {
				p.cat(kind, "tsv", shape.Names())
				if shape.Label == "wide" {
					p.cat(kind, "tsv", []string{"n", "c100", "c200"})
				}
			}
			if shape.Files == 8 { // the others differ only in their files
				p.cat("ORC", "jsonl", shape.Names())
				p.query("tsv")
			}
			if shape.Label == "nested" {
				p.cat("PARQUET", "table", shape.Names())
				p.query("jsonl")
			}
		})
	}
}

func (p printing) dir(kind string) string {
	return p.Path(filepath.Join(p.shape.Label, kind, p.shape.Partition))
}

// source is ClickHouse's own reading of the files of one kind.
func (p printing) source(kind, name string) string {
	if kind == "TEXTFILE" {
		return fmt.Sprintf("(SELECT %s FROM file('%s/%s', 'TSV', '%s'))", p.shape.Select, p.dir(kind), name, p.shape.Structure())
	}
	return fmt.Sprintf("file('%s/%s', '%s', '%s')", p.dir(kind), name, kind, p.shape.Target)
}

func (p printing) write() {
	fs, dir, err := storage.NewResolver(config.HDFS{}).Resolve(p.dir("TEXTFILE"))
	require.NoError(p.t, err)
	written, err := p.shape.Write(p.t.Context(), fs, dir, sample.Rows{Seed: 1, Count: scaled(p.t, p.shape.FullRows/4), Files: p.shape.Files})
	require.NoError(p.t, err)
	p.t.Cleanup(func() { require.NoError(p.t, os.RemoveAll(p.Path(p.shape.Label))) })
	ddl := p.shape.DDL("")
	p.Write("TEXTFILE.sql", ddl)
	for _, kind := range []string{"ORC", "PARQUET"} {
		p.Write(kind+".sql", ddl[:strings.Index(ddl, "ROW FORMAT")]+"STORED AS "+kind)
		for i, file := range written.Files {
			if name := fmt.Sprint(p.dir(kind), "/", i); i < 8 {
				p.db.Query(p.t, fmt.Sprintf("INSERT INTO FUNCTION file('%s', '%s', '%s') SELECT * FROM %s", name, kind, p.shape.Target, p.source("TEXTFILE", filepath.Base(file))))
			} else { // ClickHouse would take minutes to write them all
				require.NoError(p.t, os.Link(fmt.Sprint(p.dir(kind), "/", i%8), name))
			}
		}
	}
	if p.shape.Files == 8 {
		p.db.Query(p.t, "CREATE OR REPLACE TABLE t ENGINE Memory AS SELECT * FROM "+p.source("PARQUET", "*"))
	}
}

// peer gives ClickHouse's name of a format, and the columns as it must select them to print the same.
func (p printing) peer(format string, names []string) (string, string) {
	if names = slices.Clone(names); p.shape.Label == "nested" && format != "jsonl" {
		for i := 2; i < len(names); i++ {
			names[i] = "toJSONString(" + names[i] + ")"
		}
	}
	return map[string]string{"tsv": "TSV", "jsonl": "JSONEachRow", "table": "PrettySpace"}[format], strings.Join(names, ", ")
}

func (p printing) cat(kind, format string, names []string) {
	peerFormat, columns := p.peer(format, names)
	source := p.source(kind, "*")
	if p.shape.Label == "nested" && kind == "TEXTFILE" {
		source = "(SELECT n, page, s AS scores, t AS tags, p AS place FROM " + source + ")"
	}
	race(p.t, fmt.Sprintf("cat of %s, %d columns, %s to %s", p.shape.Label, len(names), kind, format),
		contender{"hivetail", p.clear, func() int64 {
			return execute(p.t, p.Site, p.Binary, "cat", kind+".sql", "--location", filepath.Dir(p.dir(kind)), "--format", format, "--columns", strings.Join(names, ","))
		}, p.rowsIn("out", format)},
		contender{"ClickHouse", p.clear, func() int64 {
			return query(p.t, p.Site, p.db, fmt.Sprintf("INSERT INTO FUNCTION file('%s', '%s') SELECT %s FROM %s", p.Path("peer"), peerFormat, columns, source)+likeHivetail)
		}, p.rowsIn("peer", format)})
}

func (p printing) query(format string) {
	peerFormat, columns := p.peer(format, p.shape.Names())
	race(p.t, fmt.Sprintf("query of %s to %s", p.shape.Label, format),
		contender{"hivetail", p.clear, func() int64 {
			return execute(p.t, p.Site, p.Binary, "query", "SELECT * FROM t", "--clickhouse", p.db.URL(), "--format", format)
		}, p.rowsIn("out", format)},
		contender{"ClickHouse through curl", p.clear, func() int64 {
			execute(p.t, p.Site, "curl", "-sSf", p.db.Server.URL()+"/?database="+p.db.Name, "--data-binary", "SELECT "+columns+" FROM t"+likeHivetail+" FORMAT "+peerFormat)
			return 0
		}, p.rowsIn("out", format)})
}

// clear spares the disk the last output.
func (p printing) clear() {
	for _, name := range []string{"out", "peer"} {
		require.NoError(p.t, os.RemoveAll(p.Path(name)))
	}
}

// rowsIn digests a file's rows. Those of a table lose their padding and headers first.
func (p printing) rowsIn(name, format string) func() string {
	return func() string {
		if format == "table" {
			var rows []byte
			for line := range bytes.Lines(read(p.t, p.Path(name))) {
				if fields := bytes.Fields(line); len(fields) > 0 && '0' <= fields[0][0] && fields[0][0] <= '9' {
					rows = append(append(rows, bytes.Join(fields, []byte(" "))...), '\n')
				}
			}
			p.Write(name, string(rows))
		}
		return digest(p.t, p.Path(name))
	}
}
