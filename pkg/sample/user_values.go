package sample

// UserValues is two narrow columns with no partitions. NULL is the empty string, and stands in one
// value in a hundred and one userid in a thousand.
func UserValues() Table {
	return Table{
		Name:      "shop.user_values",
		FullRows:  81_000_000,
		columns:   []column{{"userid", "BIGINT", "Nullable(Int64)"}, {"value", "STRING", "Nullable(String)"}},
		clauses:   "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' NULL DEFINED AS ''",
		appendRow: appendUserValue,
	}
}

func appendUserValue(line []byte, _ int64, d *dice) []byte {
	if d.below(1000) == 0 {
		line = append(line, '\t')
	} else {
		line = appendInt(line, 1_000_000_000+d.below(2_000_000_000), '\t')
	}
	if d.below(100) != 0 {
		line = appendHex(line, d.Uint64(), 12+d.below(5))
	}
	return append(line, '\n')
}
