package dedup

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/record"
)

// forward is a record of raw on its way to rows.
type forward struct {
	header record.Header
	value  []byte      // as it came
	body   record.Body // nil for a marker
	// kept lists the rows that are not duplicates, or is nil if all are kept.
	kept []int32
}

func (f *forward) survivors() int {
	switch {
	case f.body == nil:
		return 0
	case f.kept == nil:
		return f.body.Rows()
	default:
		return len(f.kept)
	}
}

func isHelper(c record.Column) bool {
	name := c.Field.Name
	return name == record.FingerprintColumn || name == record.PlaceColumn || strings.HasPrefix(name, record.HivePrefix)
}

// finish returns the value for the rows topic, and sets the header's Rows. If idColumn is set, the
// survivors are numbered from firstID.
func (f *forward) finish(idColumn string, firstID uint64) ([]byte, error) {
	if f.body == nil {
		return f.value, nil
	}
	rows, kept := f.body.Rows(), f.kept
	body := slices.DeleteFunc(f.body, isHelper)
	// Cutting rows out means unpacking and packing every column, which few duplicates do not repay.
	if kept != nil && 3*len(kept) < 2*rows {
		cut, err := take(body, kept)
		if err != nil {
			return nil, err
		}
		value := numbered(cut, len(kept), nil, idColumn, firstID)
		cut.Release()
		if len(value) <= len(f.value) {
			f.header.Rows = len(kept)
			return value, nil
		}
	}
	f.header.Rows = rows
	return numbered(body, rows, kept, idColumn, firstID), nil
}

func take(body record.Body, rows []int32) (record.Body, error) {
	cut := make(record.Body, len(body))
	for i := range body {
		all, err := body[i].Unpack()
		if err != nil {
			return nil, err
		}
		taken := column.Take(all, rows)
		cut[i] = record.Pack(body[i].Field.Name, taken)
		taken.Release()
		all.Release()
	}
	return cut, nil
}

// numbered encodes a body with its IDs and, unless kept is nil, with the other rows marked.
func numbered(body record.Body, rows int, kept []int32, idColumn string, firstID uint64) []byte {
	var added record.Body
	add := func(name string, a arrow.Array) {
		added = append(added, record.Pack(name, a))
		a.Release()
	}
	if idColumn != "" {
		add(idColumn, idsFrom(firstID, rows, kept))
	}
	if kept != nil {
		added = append(added, record.Keep(rows, kept))
	}
	defer added.Release()
	return slices.Concat(body, added).Bytes()
}

// idsFrom gives a duplicate the ID 0.
func idsFrom(first uint64, rows int, kept []int32) arrow.Array {
	buffer, ids := column.NewValues[uint64](rows)
	if kept == nil {
		for i := range ids {
			ids[i] = first + uint64(i)
		}
	} else {
		clear(ids)
		for i, row := range kept {
			ids[row] = first + uint64(i)
		}
	}
	return column.New(arrow.PrimitiveTypes.Uint64, rows, buffer)
}
