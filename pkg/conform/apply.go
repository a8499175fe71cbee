package conform

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hivetail/hivetail/pkg/column"
)

// Result is a batch made ready for the target.
type Result struct {
	// Columns has one array for each of Plan.Fields, as long as the input. The values in rejected
	// rows mean nothing: the caller cuts them out.
	Columns []arrow.Array
	// Rejects lists the rows that do not fit, in order, each once.
	Rejects []Reject
	// Changed counts, for each of Columns, the changed values in rows that were not rejected.
	// It is nil when there were none.
	Changed []Changes
}

// Reject is a row that the target cannot hold, with the first column at fault.
type Reject struct {
	Row    int
	Column string // the source's name for it
	Reason string
}

// Changes counts the rows in which a column's value, or a part of it, was changed.
type Changes struct {
	Defaulted int64 // NULL became the type's zero, under sink.nulls: default
	Clamped   int64 // it became the nearest that fits, under sink.out_of_range: clamp
	Emptied   int64 // a NULL array or map became empty, or a NULL struct became a tuple of NULLs
	Nulled    int64 // blank text, bound for a type that is not text, became NULL
}

// Total is the number of changes of every kind.
func (c Changes) Total() int64 { return c.Defaulted + c.Clamped + c.Emptied + c.Nulled }

// Release lets the result's buffers be used again. Leaving it out costs only speed.
func (r *Result) Release() {
	for _, c := range r.Columns {
		c.Release()
	}
	r.Columns = nil
}

// Apply converts one array for each of Sources, typed as hive.Type.Arrow says. It neither changes
// nor releases them, and is safe for concurrent use. Its only errors are arrays of the wrong
// number, type or length.
func (plan *Plan) Apply(source []arrow.Array) (*Result, error) {
	if err := plan.check(source); err != nil {
		return nil, err
	}
	result := &Result{Columns: make([]arrow.Array, len(source))}
	var noted []columnNotes
	for i, a := range source {
		n := notes{length: a.Len()}
		data := withoutOffset(a.Data())
		out := plan.converters[i].convert(data, &n)
		data.Release()
		if out == a.Data() {
			a.Retain()
			result.Columns[i] = a
		} else {
			result.Columns[i] = array.MakeFromData(out)
		}
		out.Release()
		if n.any() {
			noted = append(noted, columnNotes{n, i})
		}
	}
	if noted != nil {
		plan.account(result, noted, source[0].Len())
	}
	return result, nil
}

func (plan *Plan) check(source []arrow.Array) error {
	if len(source) != len(plan.converters) {
		return fmt.Errorf("got %d columns to convert, not %d", len(source), len(plan.converters))
	}
	for i, a := range source {
		want := plan.inputs[i]
		if want.ID() == arrow.STRING && a.DataType().ID() == arrow.DICTIONARY {
			want = column.DictionaryType
		}
		if !arrow.TypeEqual(a.DataType(), want) || a.Len() != source[0].Len() {
			return fmt.Errorf("column %q arrived as %d values of %s, not %d of %s", plan.names[i], a.Len(), a.DataType(), source[0].Len(), want)
		}
	}
	return nil
}

type columnNotes struct {
	notes
	column int
}

func (plan *Plan) account(result *Result, noted []columnNotes, rows int) {
rows:
	for row := range rows {
		for i := range noted {
			if reason := noted[i].reason(row); reason != "" {
				result.Rejects = append(result.Rejects, Reject{Row: row, Column: plan.names[noted[i].column], Reason: reason})
				continue rows
			}
		}
		for i := range noted {
			if c := noted[i].change(row); c != 0 {
				if result.Changed == nil {
					result.Changed = make([]Changes, len(result.Columns))
				}
				c.count(&result.Changed[noted[i].column])
			}
		}
	}
}
