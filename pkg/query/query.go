// Package query runs a user's SQL in ClickHouse, and prints the result or writes it as Hive text
// files, in any of Hive's four orderings.
package query

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/render"
)

// killPatience bounds the attempt to stop an abandoned query on the server.
const killPatience = 3 * time.Second

// selectWithTotals matches SQL as the server lays it out, where no string holds a line end.
var selectWithTotals = regexp.MustCompile(`(?s)^(SELECT|WITH|\().*\n *WITH TOTALS\b`)

// Query is one statement, and the order wanted of its rows.
type Query struct {
	SQL string
	Ordering
}

// Print runs the query and prints its rows as they arrive. A statement with no result prints nothing.
func Print(ctx context.Context, c *clickhouse.Client, q Query, out io.Writer, format render.Format) error {
	sql, err := q.statement(ctx, c, 1)
	if err != nil {
		return err
	}
	return run(ctx, c, sql, func(r *result) error {
		if len(r.columns) == 0 {
			return nil
		}
		w := render.NewWriter(out, format, namesOf(r.columns))
		alike := format == render.TSV && !render.IsTerminal(out) && !slices.ContainsFunc(r.columns, respelled)
		err := eachBlock(ctx, r, func(p *parser, lines []byte) (func() error, error) {
			if alike && bytes.IndexByte(lines, '\\') < 0 {
				return func() error { return w.WriteSpelled(lines) }, nil
			}
			columns, err := p.parse(lines)
			prepared := w.Prepare(columns)
			return func() error { defer release(columns); return w.WritePrepared(prepared) }, err
		}, func(write func() error) error { return write() })
		if err != nil {
			return err
		}
		return w.Flush()
	})
}

// respelled reports whether a column is printed otherwise than ClickHouse sends it, escapes aside.
func respelled(c resultColumn) bool {
	return c.of.Nested() || c.of.Kind == chtype.Float || c.of.Scale > 0
}

// statement is the SQL to send. With more than one file, it adds a last column that numbers each
// row's file, and sorts by that first.
func (q Query) statement(ctx context.Context, c *clickhouse.Client, files int) (string, error) {
	plan, err := q.parse()
	if err != nil {
		return "", err
	}
	sql := strings.TrimRight(q.SQL, "; \t\r\n")
	if strings.TrimSpace(sql) == "" {
		return "", fault.Usagef("the SQL is empty; give a statement, such as 'SELECT 1'")
	}
	if err := refuseClauses(ctx, c, sql); err != nil {
		return "", err
	}
	if q.Ordering == (Ordering{}) && files == 1 {
		return sql, nil
	}
	// The line ends keep a closing comment from swallowing the bracket.
	sql = "(\n" + sql + "\n)"
	described, err := texts(ctx, c, "DESCRIBE "+sql)
	if err != nil {
		return "", err
	}
	columns := make([]resultColumn, len(described))
	for i, row := range described {
		columns[i] = newResultColumn(row[0], row[1])
	}
	return plan.wrap(sql+renameRepeats(columns), columns, files)
}

// renameRepeats gives columns that repeat a name one of their own, and returns the clause that
// does the same to the subquery. Without it, SELECT * gives the first one's values for all of them.
func renameRepeats(columns []resultColumn) string {
	names, repeated := make([]string, len(columns)), false
	for i, c := range columns {
		if slices.Contains(namesOf(columns[:i]), c.name) {
			columns[i].name, repeated = fmt.Sprint("_c", i), true
		}
		names[i] = clickhouse.Ident(columns[i].name)
	}
	if !repeated {
		return ""
	}
	return " AS _hivetail_result(" + strings.Join(names, ", ") + ")"
}

// refuseClauses keeps rows in another format from being misread, and totals that were asked for
// from being left out. The server does the parsing.
func refuseClauses(ctx context.Context, c *clickhouse.Client, sql string) error {
	if upper := strings.ToUpper(sql); !strings.Contains(upper, "FORMAT") && !strings.Contains(upper, "TOTALS") {
		return nil
	}
	rows, err := texts(ctx, c, "SELECT formatQueryOrNull("+clickhouse.String(sql)+")")
	if err != nil {
		return err
	}
	for _, row := range rows {
		if strings.Contains(row[0], "\nFORMAT ") && !strings.HasPrefix(row[0], "INSERT") {
			return fault.Usagef("the SQL has a FORMAT clause; leave it out, and choose with --format")
		}
		if selectWithTotals.MatchString(row[0]) {
			return fault.Usagef("WITH TOTALS gives a row that is not part of the result; use WITH ROLLUP")
		}
	}
	return nil
}

// texts gives a small result as text.
func texts(ctx context.Context, c *clickhouse.Client, sql string) (rows [][]string, err error) {
	err = run(ctx, c, sql, func(r *result) error {
		return eachBlock(ctx, r, (*parser).parse, func(columns []arrow.Array) error {
			for i := range columns[0].Len() {
				row := make([]string, len(columns))
				for j, a := range columns {
					row[j] = render.Text(a, i)
				}
				rows = append(rows, row)
			}
			return nil
		})
	})
	return rows, err
}

// run changes no setting, so that it works for a read-only user.
func run(ctx context.Context, c *clickhouse.Client, sql string, use func(*result) error) error {
	id := "hivetail-query-" + rand.Text()
	reading, abandon := context.WithCancel(ctx)
	defer abandon()
	output, err := c.Stream(reading, wireFormat, sql, clickhouse.Settings{"query_id": id})
	if err == nil {
		var r *result
		if r, err = openResult(output, abandon); err == nil {
			err = use(r)
		}
		if closeErr := output.Close(); err == nil {
			err = closeErr
		}
	}
	if ctx.Err() == nil || err == nil {
		return err
	}
	// ClickHouse goes on sorting for a client that has left.
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), killPatience)
	defer cancel()
	return errors.Join(err, c.Exec(patient, "KILL QUERY WHERE query_id = "+clickhouse.String(id)+" ASYNC"))
}
