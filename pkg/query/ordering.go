package query

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// Ordering holds Hive's four clauses. Each lists columns of the result, as in "year, temper desc".
type Ordering struct {
	OrderBy      string // one total order, in one file
	SortBy       string // each file is sorted
	DistributeBy string // rows with the same key share a file
	ClusterBy    string // DistributeBy and SortBy, on one key
}

type key struct {
	column     string
	descending bool
	nullsFirst bool
}

type arrangement struct{ sort, distribute []key }

func (o Ordering) parse() (a arrangement, err error) {
	switch {
	case o.OrderBy != "" && o.SortBy+o.DistributeBy+o.ClusterBy != "":
		return a, fault.Usagef("as in Hive, --order-by cannot go with --sort-by, --distribute-by or --cluster-by; use --sort-by to order within files")
	case o.ClusterBy != "" && o.SortBy+o.DistributeBy != "":
		return a, fault.Usagef("as in Hive, --cluster-by cannot go with --sort-by or --distribute-by; use those two in its place")
	case o.OrderBy != "":
		a.sort, err = parseKeys("--order-by", o.OrderBy, true)
	case o.ClusterBy != "":
		a.sort, err = parseKeys("--cluster-by", o.ClusterBy, false)
		a.distribute = a.sort
	default:
		if a.sort, err = parseKeys("--sort-by", o.SortBy, true); err == nil {
			a.distribute, err = parseKeys("--distribute-by", o.DistributeBy, false)
		}
	}
	return a, err
}

var keyPattern = regexp.MustCompile("(?i)^\\s*(?:`((?:[^`]|``)+)`|([^\\s,`]+))(?:\\s+(asc|desc))?(?:\\s+nulls\\s+(first|last))?\\s*(,|$)")

func parseKeys(flag, list string, directed bool) ([]key, error) {
	var keys []key
	for rest, more := list, list != ""; more; {
		m := keyPattern.FindStringSubmatch(rest)
		if m == nil {
			return nil, fault.Usagef("%s %q is not a list of columns; write it like 'year, temper desc', and give an expression a name with AS in the SQL", flag, list)
		}
		if !directed && m[3]+m[4] != "" {
			return nil, fault.Usagef("as in Hive, %s takes no direction; use --distribute-by with --sort-by", flag)
		}
		k := key{column: cmp.Or(m[2], strings.ReplaceAll(m[1], "``", "`")), descending: strings.EqualFold(m[3], "desc")}
		// For Hive, NULL is less than any value.
		k.nullsFirst = strings.EqualFold(m[4], "first") || m[4] == "" && !k.descending
		keys, rest, more = append(keys, k), rest[len(m[0]):], m[5] != ""
	}
	return keys, nil
}

// wrap sorts a subquery by file, and then by the keys.
func (a arrangement) wrap(subquery string, columns []resultColumn, files int) (string, error) {
	var order, shared []string
	for _, k := range a.sort {
		c, err := find(columns, k.column)
		if err != nil {
			return "", err
		}
		order = append(order, k.terms(c)...)
	}
	for _, k := range a.distribute {
		c, err := find(columns, k.column)
		if err != nil {
			return "", err
		}
		shared = append(shared, clickhouse.Ident(c.name))
	}
	selected := "*"
	if files > 1 {
		spread := "rowNumberInAllBlocks()"
		if len(order) == 0 {
			order = []string{spread}
		}
		if shared != nil {
			// The hash of a NULL would be NULL; that of its text is not.
			spread = "cityHash64(toString(tuple(" + strings.Join(shared, ", ") + ")))"
		}
		selected += fmt.Sprintf(", toInt32(%s %% %d) AS _hivetail_file", spread, files)
		order = slices.Insert(order, 0, "_hivetail_file")
	}
	sql := "SELECT " + selected + " FROM " + subquery
	if len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	return sql, nil
}

// terms sorts by a column as Hive sorts the values that it reads from the files.
func (k key) terms(c resultColumn) []string {
	name, direction, nulls := clickhouse.Ident(c.name), " ASC", " NULLS LAST"
	if k.descending {
		direction = " DESC"
	}
	if k.nullsFirst {
		nulls = " NULLS FIRST"
	}
	switch c.of.Kind {
	case chtype.Float: // NaN is the greatest number for Hive, but goes with NULL in ClickHouse
		return []string{"isNaN(" + name + ")" + direction + nulls, name + direction}
	case chtype.Enum, chtype.UUID, chtype.IPv4, chtype.IPv6:
		name = "toString(" + name + ")"
	}
	return []string{name + direction + nulls}
}

func find(columns []resultColumn, name string) (resultColumn, error) {
	i := slices.IndexFunc(columns, func(c resultColumn) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c resultColumn) bool { return strings.EqualFold(c.name, name) })
	}
	if i < 0 {
		return resultColumn{}, fault.Usagef("the result has no column %q; its columns are %s", name, strings.Join(namesOf(columns), ", "))
	}
	return columns[i], nil
}
