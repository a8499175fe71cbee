package config

import (
	"cmp"
	_ "embed"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/hivetail/hivetail/pkg/hive"
)

//go:embed starter.yaml.tmpl
var starterTemplate string

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// NameFor makes a pipeline's name from a table's.
func NameFor(table string) string {
	name := strings.Trim(unfitForName.ReplaceAllString(table, "_"), "_-")
	return cmp.Or(name[:min(len(name), 100)], "table")
}

// Starter writes a commented configuration that loads a table, with what is already set in p.
// Paths are made absolute, from dir, so that it can be saved anywhere. metastore may be nil.
func Starter(table *hive.Table, p Pipeline, metastore *Metastore, dir string) (string, error) {
	p.Name = cmp.Or(p.Name, NameFor(table.Name))
	p.Sink.Table = cmp.Or(p.Sink.Table, table.FullName())
	p.Source.DDL, p.Source.Location = resolve(dir, p.Source.DDL), resolve(dir, p.Source.Location)
	// The first column that can be a key stands in the examples.
	example := table.Columns[max(slices.IndexFunc(table.Columns, func(c hive.Column) bool { return c.Type.Kind < hive.Array }), 0)]
	idColumn := "id"
	for hive.IndexOf(table.AllColumns(), idColumn) >= 0 {
		idColumn = "row_" + idColumn
	}
	t, err := template.New("").Funcs(template.FuncMap{"q": quote, "list": quoteList, "plain": plain}).Parse(starterTemplate)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = t.Execute(&b, map[string]any{
		"Table": table, "P": p, "Metastore": metastore, "Example": example.Name, "ID": idColumn,
		"Located":       table.Storage.Location != "" && !strings.Contains(table.Storage.Location, "${"),
		"URLInVariable": os.Getenv(ClickHouseURLVariable) != "",
	})
	return b.String(), err
}

var plainPattern = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)

// quote spells text as a YAML value in which nothing is expanded.
func quote(text string) string {
	if plainPattern.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// plain keeps text within a comment's line.
func plain(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}
