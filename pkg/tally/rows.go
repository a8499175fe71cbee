package tally

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// A batch of answers ends at so many rows or bytes.
const (
	batchRows  = 8192
	batchBytes = 256 << 10
)

// Question says which rows to make of a tally.
type Question struct {
	// Of counts. The rows are in the order of their values or, with Top, of Ranked.Compare.
	MinCount int64
	Top      int

	// Of collected values. The rows are in the order of their groups.
	Form Form

	// MaxBytes bounds what has to be in memory at once: a ranking, or one group's values.
	MaxBytes int64
}

// Emit is given a batch of rows, which it may keep. The columns of counts are the value, as a struct
// if it has several parts, and the count. Those of collected values are the group's, and then an
// array of the values or, for First, the value.
type Emit func(columns []arrow.Array) error

// Prepare is Emit in two steps. It may be called on several goroutines at once. What it returns is
// called one at a time, in the order of the rows.
type Prepare func(columns []arrow.Array) (deliver func() error)

// Emit takes both steps.
func (p Prepare) Emit(columns []arrow.Array) error { return p(columns)() }

// Rows gathers answers as the columns that Emit describes.
type Rows struct {
	values   *Values
	combined bool
	counts   []int64 // nil for collected values
	key      []byte
	rows     int
	bytes    int
}

// NewRows takes the names of the key's columns. form matters only for collected values.
func NewRows(spec Spec, names []string, form Form) *Rows {
	if spec.Value != nil {
		values := hive.Type{Kind: hive.Array, Elem: spec.Value}
		if form == First {
			values = *spec.Value
		}
		return &Rows{values: NewValues(append(spec.Key[:len(spec.Key):len(spec.Key)], values)...)}
	}
	value := spec.Key[0]
	if len(spec.Key) > 1 {
		value = hive.Type{Kind: hive.Struct}
		for i, t := range spec.Key {
			value.Fields = append(value.Fields, hive.Column{Name: names[i], Type: t})
		}
	}
	return &Rows{values: NewValues(value), combined: len(spec.Key) > 1, counts: []int64{}}
}

// AddCount adds the row of a counted value.
func (r *Rows) AddCount(key []byte, count int64) error {
	if r.combined {
		r.key = append(append(r.key[:0], tagValue), key...)
		key = r.key
	}
	r.counts, r.bytes = append(r.counts, count), r.bytes+wordBytes
	return r.add(key)
}

// AddGroup adds the row of the group on which groups stands.
func (r *Rows) AddGroup(groups *Groups) error {
	r.key = groups.AppendValues(append(r.key[:0], groups.Key()...))
	return r.add(r.key)
}

func (r *Rows) add(key []byte) error {
	r.rows, r.bytes = r.rows+1, r.bytes+len(key)
	return r.values.Append(key)
}

// Len is the number of rows held.
func (r *Rows) Len() int { return r.rows }

// Bytes is about the size of the rows held.
func (r *Rows) Bytes() int { return r.bytes }

// Columns hands the rows over.
func (r *Rows) Columns() []arrow.Array {
	r.rows, r.bytes = 0, 0
	columns := r.values.Columns()
	if r.counts == nil {
		return columns
	}
	buffer, counts := column.NewValues[int64](len(r.counts))
	copy(counts, r.counts)
	r.counts = r.counts[:0]
	return append(columns, column.New(arrow.PrimitiveTypes.Int64, len(counts), buffer))
}

// fill emits the rows that next adds, until it adds none.
func (r *Rows) fill(emit Emit, next func() (bool, error)) error {
	for {
		more, err := next()
		if err != nil {
			return err
		}
		if r.rows >= batchRows || r.bytes >= batchBytes || !more && r.rows > 0 {
			if err := emit(r.Columns()); err != nil {
				return err
			}
		}
		if !more {
			return nil
		}
	}
}

// Answer emits the rows of a stream that has been filtered by the question's MinCount. It takes the
// names of the key's columns.
func Answer(s *Stream, spec Spec, names []string, q Question, emit Emit) error {
	rows := NewRows(spec, names, q.Form)
	switch {
	case spec.Value != nil:
		groups := NewGroups(s, spec, q.Form, q.MaxBytes)
		return rows.fill(emit, func() (bool, error) {
			if !groups.Next() {
				return false, groups.Err()
			}
			return true, rows.AddGroup(groups)
		})
	case q.Top > 0:
		ranking, err := rank(s, q)
		if err != nil {
			return err
		}
		return rows.emitRanking(ranking, emit)
	default:
		return rows.fill(emit, func() (bool, error) {
			if !s.Next() {
				return false, s.Err()
			}
			return true, rows.AddCount(s.Key(), s.Count())
		})
	}
}

func rank(s *Stream, q Question) ([]Ranked, error) {
	top := NewTop(q.Top, q.MaxBytes)
	for s.Next() {
		if err := top.Add(s.Key(), s.Count()); err != nil {
			return nil, err
		}
	}
	return top.Ranking(), s.Err()
}

func (r *Rows) emitRanking(ranking []Ranked, emit Emit) error {
	return r.fill(emit, func() (bool, error) {
		if len(ranking) == 0 {
			return false, nil
		}
		next := ranking[0]
		ranking = ranking[1:]
		return true, r.AddCount(next.Key, next.Count)
	})
}
