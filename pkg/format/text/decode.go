package text

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/text/encoding"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// syntax is what differs between SerDes.
type syntax interface {
	// plan says how a column of this type is read.
	plan(t hive.Type) (*plan, error)
	// split finds the fields of the lines in data[from:to].
	split(g *grid, data []byte, from, to int) error
	// delimiter is the text between fields, or empty if there is none.
	delimiter() string
	countFields(line []byte) int
}

// decoder turns the blocks of one file into batches, any number at once.
type decoder struct {
	syntax   syntax
	charset  encoding.Encoding // nil for UTF-8
	clean    format.LineRules
	columns  int
	selected []int
	plans    []*plan // for each of selected
	rowBytes int     // the least that a decoded row takes
}

func newDecoder(o format.Options, serde string) (d *decoder, err error) {
	d = &decoder{clean: o.Clean, columns: len(o.Columns), selected: o.Select, rowBytes: 1}
	if d.charset, err = charsetOf(o.Properties); err != nil {
		return nil, err
	}
	switch serde {
	case hive.LazySimpleSerDe:
		d.syntax, err = newLazy(o)
	case hive.OpenCSVSerDe:
		d.syntax, err = newCSV(o)
	case hive.JSONSerDe, hcatalogJSONSerDe:
		d.syntax, err = newJSON(o)
	default:
		err = fmt.Errorf("the SerDe %s is not supported; text tables need LazySimpleSerDe, OpenCSVSerde or JsonSerDe", serde)
	}
	if err != nil {
		return nil, err
	}
	for _, i := range o.Select {
		p, err := d.syntax.plan(o.Columns[i].Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", o.Columns[i].Name, err)
		}
		d.plans = append(d.plans, p)
		d.rowBytes += p.leastBytes()
	}
	return d, nil
}

// A run is about runBytes of text, or runRows lines if they are long, so that each column's loop
// has some work between two changes of column.
const (
	runBytes    = 16 << 10
	runRows     = 256
	maxRunBytes = 256 << 10
)

func (d *decoder) decode(block Block) (*format.Batch, error) {
	batch := &format.Batch{Rows: block.Rows()}
	data := block.Data
	if d.charset != nil {
		transcoded, err := transcode(d.charset, data)
		if err != nil {
			return nil, err
		}
		defer transcoded.Release()
		data = transcoded.Items
	}
	if d.clean != (format.LineRules{}) {
		cleaned := d.applyRules(data, batch)
		defer cleaned.Release()
		data = cleaned.Items
	}
	if block.Start.Row == 0 {
		batch.LikelyDelimiter = likelyDelimiter(data, d.syntax.delimiter(), d.columns)
	}

	budget := maxElementBytes
	builders := make([]builder, len(d.plans))
	for i, p := range d.plans {
		builders[i] = p.newColumn(batch.Rows, &budget)
	}
	var g grid
	defer g.release()
	size := min(max(runBytes, runRows*len(data)/max(batch.Rows, 1)), maxRunBytes)
	for from, row := 0, block.Start.Row; from < len(data); row += int64(g.rows) {
		to := runEnd(data, from, size, d.columns)
		if err := d.syntax.split(&g, data, from, to); err != nil {
			return nil, fmt.Errorf("row %d: %w", row+int64(g.rows)+1, err)
		}
		for i, b := range builders {
			if err := b.add(g.column(d.selected[i])); err != nil {
				return nil, fmt.Errorf("rows %d to %d: %w", row+1, row+int64(g.rows), err)
			}
		}
		from = to
	}

	batch.Columns = make([]arrow.Array, len(builders))
	for i, b := range builders {
		built, unparsed := b.finish()
		batch.Columns[i] = array.MakeFromData(built)
		built.Release()
		if unparsed > 0 {
			if batch.Unparsed == nil {
				batch.Unparsed = make([]int64, len(builders))
			}
			batch.Unparsed[i] = unparsed
		}
	}
	return batch, nil
}

// runEnd ends a run at the first line end after size bytes, or sooner if so many short lines under
// so many columns would need a huge grid.
func runEnd(data []byte, from, size, columns int) int {
	const maxCells = 4 << 20
	to := min(from+size, len(data)) - 1
	if size*columns > maxCells && bytes.Count(data[from:to], []byte("\n"))*columns > maxCells {
		to = from + maxCells/columns
	}
	return to + bytes.IndexByte(data[to:], '\n') + 1
}
