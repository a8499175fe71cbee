package text

import "github.com/hivetail/hivetail/pkg/column"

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

// eachScan hands visit the positions of the delimiters and LFs in data, a run at a time.
func eachScan(data []byte, delimiter byte, visit func(positions []int32)) {
	var positions column.Vector[int32]
	defer positions.Release()
	positions.Resize(min(len(data), runBytes) + scanSlack)
	for from := 0; from < len(data); from += runBytes {
		found, _ := scan(data, from, min(from+runBytes, len(data)), delimiter, positions.Items)
		visit(positions.Items[:found])
	}
}
