// Package evolve turns the values that a columnar file holds into those that Hive shows for the
// table as it is declared today: columns added or widened since, char and decimal limits, and the
// calendars and time zones of old writers.
package evolve

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/hive"
)

// Func converts an array, which it takes over. A value that the new type cannot hold becomes NULL,
// as in Hive.
type Func func(arrow.Array) (arrow.Array, error)

func unchanged(a arrow.Array) (arrow.Array, error) { return a, nil }

// Converter returns the conversion between two types that are not nested. zone is that of Hive's
// wall clock.
func Converter(from, to hive.Type, zone *time.Location) (Func, error) {
	var convert Func
	switch {
	case IsText(to):
		convert = toText(from, to)
	case to.Kind == hive.Decimal:
		convert = toDecimal(from, to)
	case from.Kind == to.Kind:
		convert = unchanged
	case to.Kind == hive.Binary && IsText(from):
		convert = toBinary
	case isWhole(to):
		convert = toWhole(from, to)
	case isFloating(to):
		convert = toFloating(from, to)
	case isTime(to):
		convert = toTime(from, to, zone)
	}
	if convert == nil {
		return nil, Mismatch(from.String(), to)
	}
	return convert, nil
}

// Mismatch refuses a file whose column cannot be read as the table's.
func Mismatch(stored string, to hive.Type) error {
	return fmt.Errorf("the file holds %s, which cannot be read as %s; correct the table's definition or rewrite the file", stored, to)
}

// FieldIndex finds a table's column or field among a file's names, without regard to case. It
// returns -1 for one that the file lacks.
func FieldIndex(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(stored string) bool { return strings.EqualFold(stored, name) })
}

// IsText reports whether t is string, varchar or char.
func IsText(t hive.Type) bool {
	return t.Kind == hive.String || t.Kind == hive.Varchar || t.Kind == hive.Char
}

func isWhole(t hive.Type) bool    { return t.Kind >= hive.Boolean && t.Kind <= hive.BigInt }
func isFloating(t hive.Type) bool { return t.Kind == hive.Float || t.Kind == hive.Double }
func isTime(t hive.Type) bool     { return t.Kind >= hive.Date && t.Kind <= hive.TimestampLocalTZ }

// source reads the rows of an array as another type. It answers false for a value that has no
// counterpart, and is never asked about a NULL.
type source[T any] func(a arrow.Array) func(row int) (T, bool)

// then passes the values of s through f.
func then[A, B any](s source[A], f func(A) (B, bool)) source[B] {
	if s == nil {
		return nil
	}
	return func(a arrow.Array) func(int) (B, bool) {
		get := s(a)
		return func(row int) (result B, ok bool) {
			if v, ok := get(row); ok {
				return f(v)
			}
			return result, false
		}
	}
}

// collect makes arrays of type to from s.
func collect[T arrow.FixedWidthType](s source[T], to hive.Type) Func {
	if s == nil {
		return nil
	}
	t := to.Arrow()
	return func(a arrow.Array) (arrow.Array, error) {
		defer a.Release()
		out, flags := columnar.NewValues[T](a.Len()), make([]byte, a.Len())
		clear(out.Slots)
		get, hasNulls := s(a), a.NullN() > 0
		for row := range flags {
			if hasNulls && a.IsNull(row) {
				continue
			}
			if v, ok := get(row); ok {
				out.Slots[row], flags[row] = v, 1
			}
		}
		return out.Array(t, columnar.MaskOf(flags)), nil
	}
}
