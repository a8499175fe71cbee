package text

import (
	"unsafe"

	"github.com/hivetail/hivetail/pkg/column"
)

// fields are the texts of one column in a run. Field i lies between two positions in data, without
// either: bounds[i*stride] and the entry after it. If the two are equal, the field is missing.
// data has Padding readable bytes after every field.
type fields struct {
	data   []byte
	bounds []int32
	stride int
	count  int
}

// at returns where field i starts, and its length, which is -1 if it is missing.
func (f *fields) at(i int) (start, length int) {
	pair := (*[2]int32)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(f.bounds)), 4*i*f.stride))
	start = int(pair[0]) + 1
	return start, int(pair[1]) - start
}

// word loads the eight bytes at a position inside a field, or at its end.
func word(data []byte, at int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at))
}

// missing are the bounds of a field that is not there.
func missing(bounds []int32) []int32 { return append(bounds, -1, -1) }

// present appends the bounds of data[start:end].
func present(bounds []int32, start, end int) []int32 {
	return append(bounds, int32(start-1), int32(end))
}

// grid holds the bounds of the fields of a run, row after row.
type grid struct {
	data   []byte
	bounds []int32
	rows   int
	width  int // fields in each row; later columns are missing
	step   int // entries for each field: 1 if neighbours share a bound, or else 2

	found, squared column.Vector[int32]
	pairs          []int32
	unquoted       column.Vector[byte]
}

func (g *grid) column(c int) fields {
	if c >= g.width {
		return fields{data: g.data, bounds: missing(nil), count: g.rows}
	}
	return fields{data: g.data, bounds: g.bounds[c*g.step:], stride: g.width * g.step, count: g.rows}
}

func (g *grid) release() {
	g.found.Release()
	g.squared.Release()
	g.unquoted.Release()
}

// splitAt splits lines at every delimiter. If rest is set, the last column keeps its delimiters.
func (g *grid) splitAt(delimiter byte, columns int, rest bool, data []byte, from, to int) {
	g.found.Resize(1 + to - from + scanSlack)
	found := g.found.Items
	found[0] = int32(from - 1)
	count, rows := scan(data, from, to, delimiter, found[1:])
	found = found[:1+count]
	g.data, g.bounds, g.rows, g.width, g.step = data, found, rows, count/rows, 1
	if g.width*rows == count && (g.width <= columns || !rest) && endsLines(data, found, g.width) {
		return // every row has as many fields, so the scan's result is the grid
	}

	// Rows cannot share a bound here, since some have fields after the last column.
	g.width = columns + 1
	g.squared.Resize(rows * g.width)
	g.bounds = g.squared.Items
	at := 0
	for row := g.bounds; len(row) > 0; row = row[g.width:] {
		first := at
		for at++; data[found[at]] != '\n'; {
			at++
		}
		for i := copy(row[:g.width], found[first:at]); i < g.width; i++ {
			row[i] = found[at]
		}
		if rest {
			row[columns] = found[at]
		}
	}
}

func endsLines(data []byte, found []int32, width int) bool {
	var other byte
	for i := width; i < len(found); i += width {
		other |= data[found[i]] ^ '\n'
	}
	return other == 0
}

// splitEach splits line by line, with a splitter that gives exactly columns fields. After an
// error, rows is the number of good lines.
func (g *grid) splitEach(split splitter, columns int, data []byte, from, to int) (err error) {
	g.data, g.rows, g.width, g.step, g.pairs = data, 0, columns, 2, g.pairs[:0]
	for from < to {
		end := indexFrom(data[:to], from, '\n')
		if g.pairs, err = split(g.pairs, data, from, end); err != nil {
			return err
		}
		from = end + 1
		g.rows++
	}
	g.bounds = g.pairs
	return nil
}
