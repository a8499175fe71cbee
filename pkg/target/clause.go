package target

import (
	"strconv"
	"strings"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/fault"
)

// splitTop splits SQL that ClickHouse has printed at each separator outside quotes and brackets.
func splitTop(sql, separator string) []string {
	var parts []string
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(sql); i++ {
		switch c := sql[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case depth == 0 && strings.HasPrefix(sql[i:], separator):
			parts = append(parts, sql[start:i])
			start = i + len(separator)
			i = start - 1
		}
	}
	return append(parts, sql[start:])
}

// splitKey lists the parts of a partition key. A part that is just a column comes as its name.
func splitKey(key string) []string {
	if key == "" || key == "tuple()" {
		return nil
	}
	parts := splitTop(key, ", ")
	if len(parts) == 1 && strings.HasSuffix(key, ")") {
		if inner, ok := strings.CutPrefix(strings.TrimPrefix(key, "tuple"), "("); ok {
			parts = splitTop(inner[:len(inner)-1], ", ")
		}
	}
	requote := strings.NewReplacer(`\\`, `\\`, "\\`", "`", `"`, `\"`)
	for i, part := range parts {
		if len(part) > 2 && part[0] == '`' && part[len(part)-1] == '`' {
			if name, err := strconv.Unquote(`"` + requote.Replace(part[1:len(part)-1]) + `"`); err == nil {
				parts[i] = name
			}
		}
	}
	return parts
}

// expiry is a TTL rule that deletes rows.
type expiry struct{ time, condition string }

func parseExpiry(table clickhouse.Table, engine string) ([]expiry, error) {
	clauses := splitTop(splitTop(engine, " SETTINGS ")[0], " TTL ")
	if len(clauses) < 2 {
		return nil, nil
	}
	clause := clauses[len(clauses)-1]
	has := func(sql, keyword string) bool { return len(splitTop(sql, keyword)) > 1 }
	if has(clause, " GROUP BY ") {
		return nil, fault.Usagef("%s has a TTL with GROUP BY, which merges rows away: load a plain MergeTree, and put a materialized view behind it", table)
	}
	var rules []expiry
	for _, rule := range splitTop(clause, ", ") {
		if has(rule, " TO DISK ") || has(rule, " TO VOLUME ") || has(rule, " RECOMPRESS ") {
			continue
		}
		parts := append(splitTop(rule, " WHERE "), "1")
		rules = append(rules, expiry{strings.TrimSuffix(parts[0], " DELETE"), parts[1]})
	}
	return rules, nil
}
