package clickhouse

import (
	"cmp"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Table reads TABLE or DB.TABLE, where either part may stand in backticks, with those inside it
// doubled. The database defaults to the URL's, and then to "default".
func (c *Client) Table(text string) (Table, error) {
	first, rest, ok := cutName(text)
	if ok && rest == "" {
		return Table{cmp.Or(c.address.database, "default"), first}, nil
	}
	if rest, dotted := strings.CutPrefix(rest, "."); ok && dotted {
		if second, rest, ok := cutName(rest); ok && rest == "" {
			return Table{first, second}, nil
		}
	}
	return Table{}, fault.Usagef("%q is not a ClickHouse table's name: write DB.TABLE, with backticks around a part that holds a dot", text)
}

func cutName(text string) (name, rest string, ok bool) {
	if !strings.HasPrefix(text, "`") {
		name, _, _ = strings.Cut(text, ".")
		return name, text[len(name):], name != ""
	}
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "``"):
			i++
		case text[i] == '`':
			return strings.ReplaceAll(text[1:i], "``", "`"), text[i+1:], i > 1
		}
	}
	return "", "", false
}
