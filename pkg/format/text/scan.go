package text

// scanSlack is the number of entries that a scan may write past those it finds.
const scanSlack = 64

// scanPortable writes to out the position of each delimiter and LF in data[from:to]. It returns
// their number, and how many of them are LFs.
func scanPortable(data []byte, from, to int, delimiter byte, out []int32) (found, lines int) {
	for i, c := range data[from:to] {
		out[found] = int32(from + i)
		found += one(c == delimiter) | one(c == '\n')
		lines += one(c == '\n')
	}
	return found, lines
}

// one compiles to no branch.
func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
