package sample

import (
	"fmt"
	"strings"
)

// Shape is a table that is odd in one way. Each has the partition key dt, and a first column n that
// tells its distinct rows apart.
type Shape struct {
	Table
	Label   string // one word, for a test's name
	Files   int    // at FullRows, which are a few hundred MB at most
	Counted string // a column of strings whose values repeat
	// Target lists the columns of a ClickHouse table that takes the rows, and Select makes them
	// from the columns of Structure.
	Target, Select string
}

// Shapes are the tables that no path is tuned to.
func Shapes() []Shape {
	duplicates := visits(4_000_000, spreadUser)
	duplicates.newOneIn = 10
	nested := shape("nested", 8, nestedTable())
	nested.Target = "n Int64, page String, scores Array(Int32), tags Map(String, String), place Tuple(city String, zip Int32)"
	nested.Select = `n, page, splitByChar(',', scores)::Array(Int32) AS s, str_to_map(tags, ':', ',') AS t, ` +
		`(splitByChar(',', place)[1], toInt32(splitByChar(',', place)[2]))::Tuple(city String, zip Int32) AS p`
	hot := shape("hot", 8, visits(4_000_000, hotUser))
	hot.Counted = "visitor"
	return []Shape{
		shape("wide", 8, wideTable()),
		shape("narrow", 8, shapedTable(10_000_000, appendKey)),
		shape("long", 8, longTable()),
		nested,
		shape("tiny", 20_000, visits(200_000, spreadUser)),
		shape("huge", 1, visits(6_000_000, spreadUser)),
		shape("duplicates", 8, duplicates),
		hot,
	}
}

func shape(label string, files int, table Table) Shape {
	table.Name = "shapes." + label + "_rows"
	return Shape{Table: table, Label: label, Files: files, Counted: "page", Target: table.Structure(), Select: "*"}
}

// shapedTable has the columns n and page, and then the given ones. One row in twenty repeats another.
func shapedTable(rows int64, appendRow func([]byte, int64, *dice) []byte, columns ...column) Table {
	return Table{
		Partition: "dt=2023-06-07",
		FullRows:  rows,
		columns:   append([]column{{"n", "BIGINT", "Int64"}, {"page", "STRING", "String"}}, columns...),
		clauses: "PARTITIONED BY (`dt` STRING)\nROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' " +
			"COLLECTION ITEMS TERMINATED BY ',' MAP KEYS TERMINATED BY ':'",
		repeatsOneIn: 20,
		appendRow: func(line []byte, position int64, d *dice) []byte {
			line = appendRow(line, position, d)
			line[len(line)-1] = '\n'
			return line
		},
	}
}

// appendKey appends n and page. Like the functions that build on it, it ends in a tab.
func appendKey(line []byte, position int64, d *dice) []byte {
	line = appendInt(line, int(uint32(position)*2654435761), '\t') // odd, so no two are equal
	return appendInt(append(line, "/item/"...), d.skewed(10_000), '\t')
}

func spreadUser(d *dice) int { return d.below(1_000_000) }

// hotUser is the same in nine rows of ten.
func hotUser(d *dice) int {
	if d.below(10) != 0 {
		return 0
	}
	return spreadUser(d)
}

func visits(rows int64, user func(*dice) int) Table {
	return shapedTable(rows, func(line []byte, position int64, d *dice) []byte {
		line = append(appendHex(appendKey(line, position, d), scramble(uint64(user(d))), 16), '\t')
		return appendInt(appendInt(line, d.skewed(350), '\t'), d.below(100_000), '\t')
	}, column{"visitor", "STRING", "String"}, column{"area", "INT", "Int32"}, column{"millis", "INT", "Int32"})
}

// wideTable has 300 columns: integers, labels of few values and decimals in turn.
func wideTable() Table {
	kinds := []column{{"", "INT", "Int32"}, {"", "STRING", "String"}, {"", "DECIMAL(9,2)", "Decimal(9,2)"}}
	columns := make([]column, 298)
	for i := range columns {
		columns[i] = kinds[i%len(kinds)]
		columns[i].name = fmt.Sprint("c", i)
	}
	return shapedTable(150_000, func(line []byte, position int64, d *dice) []byte {
		line = appendKey(line, position, d)
		for i := range columns {
			switch i % len(kinds) {
			case 0:
				line = appendInt(line, d.skewed(100_000), '\t')
			case 1:
				line = append(appendHex(line, scramble(uint64(d.skewed(2+i))), 6), '\t')
			default:
				line = appendTwoDigits(appendInt(line, d.skewed(1000), '.'), d.below(100), '\t')
			}
		}
		return line
	}, columns...)
}

// longTable has texts of about 10 kB, and one in a thousand of about 1 MB.
func longTable() Table {
	words := strings.Fields("the of a to in table row column file partition 数据 仓库 分区 is was loaded written read once again never")
	return shapedTable(25_000, func(line []byte, position int64, d *dice) []byte {
		line = appendKey(line, position, d)
		size := 1 + d.below(20_000)
		if d.below(1000) == 0 {
			size *= 100
		}
		for end := len(line) + size; len(line) < end; {
			line = appendInt(append(line, words[d.below(len(words))]...), d.below(100), ' ')
		}
		return append(line, '\t')
	}, column{"body", "STRING", "String"})
}

func nestedTable() Table {
	return shapedTable(2_000_000, func(line []byte, position int64, d *dice) []byte {
		line = appendKey(line, position, d)
		for range d.below(10) {
			line = appendInt(line, d.below(1000), ',')
		}
		line = appendInt(line, d.below(1000), '\t')
		for i := range 1 + d.below(4) {
			line = appendInt(appendInt(append(line, "tag"...), i, ':'), d.skewed(500), ',')
		}
		line[len(line)-1] = '\t'
		return appendInt(appendInt(append(line, "city"...), d.skewed(300), ','), d.below(100_000), '\t')
	}, column{"scores", "ARRAY<INT>", "String"}, column{"tags", "MAP<STRING,STRING>", "String"}, column{"place", "STRUCT<city:STRING,zip:INT>", "String"})
}
