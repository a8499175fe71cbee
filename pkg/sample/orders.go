package sample

const (
	firstOrder = 1_000_000_000
	// customers is such that FullRows orders come from 6 million of them.
	customers = 6_200_000
)

// Orders is a day of orders. At full size area has 350 values, type 8 and user_id 6 million;
// order_id is unique but for one row in a thousand.
func Orders() Table {
	return Table{
		Name:      "shop.orders",
		Partition: "year=2017/month=07/day=11",
		FullRows:  21_355_844,
		columns: []column{
			{"order_id", "BIGINT", "Int64"},
			{"user_id", "BIGINT", "Int64"},
			{"area", "INT", "Int32"},
			{"type", "INT", "Int32"},
			{"amount", "DECIMAL(10,2)", "Decimal(10,2)"},
			{"created_at", "STRING", "String"},
		},
		clauses:      "PARTITIONED BY (`year` STRING, `month` STRING, `day` STRING)\nROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'",
		repeatsOneIn: 1000,
		appendRow:    appendOrder,
	}
}

func appendOrder(line []byte, position int64, d *dice) []byte {
	line = appendInt(line, firstOrder+int(uint32(position)*2654435761), '\t') // odd, so no two are equal
	line = appendInt(line, 1_000_000+d.below(customers), '\t')
	line = appendInt(line, 1+d.skewed(350), '\t')
	line = appendInt(line, d.skewed(8), '\t')
	line = appendInt(line, 1+d.skewed(2000), '.')
	line = appendTwoDigits(line, d.below(100), '\t')
	line = append(line, "2017-07-11 "...)
	line = appendTwoDigits(line, d.below(24), ':')
	line = appendTwoDigits(line, d.below(60), ':')
	return appendTwoDigits(line, d.below(60), '\n')
}
