package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// style is how a format sets values off.
type style struct {
	null    string
	escapes escapes
	quotes  bool // around all but numbers and booleans
}

var jsonStyle = style{"null", jsonEscapes, true}

type spelling uint8

const (
	asText        spelling = iota // by AppendText, with escapes
	asBare                        // by AppendText
	asPlainString                 // no value needs an escape
	asInt64
	asInt32
	asDecimal
	asJSONFloat
	asList
	asMap
	asStruct
	asUnion
)

// speller spells the values of one array. What holds for all of them is found out once.
type speller struct {
	how spelling
	style
	number bool
	valid  []byte // nil if there is no NULL
	first  int    // the bit of valid that is row 0

	values   arrow.Array
	text     column.Text
	int64s   []int64
	int32s   []int32 // or the offsets of a list or map
	decimals []decimal128.Num
	scale    int
	children []speller
	key      []byte // of a struct's field
}

// newSpeller looks through all the text for what needs escapes if most rows are to be spelled.
func newSpeller(a arrow.Array, st style, most bool) speller {
	id, data := a.DataType().ID(), a.Data()
	s := speller{style: st, values: a, number: arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)}
	if a.NullN() > 0 {
		s.valid, s.first = a.NullBitmapBytes(), data.Offset()
	}
	switch a := a.(type) {
	case *array.String, *array.Dictionary:
		if most {
			if s.text = column.TextOf(a); st.escapes.leavesAll(&s.text) {
				s.how = asPlainString
			}
		}
	case *array.Int64:
		s.how, s.quotes, s.int64s = asInt64, false, a.Int64Values()
	case *array.Int32:
		s.how, s.quotes, s.int32s = asInt32, false, a.Int32Values()
	case *array.Int16, *array.Int8, *array.Uint64, *array.Uint32, *array.Uint16, *array.Uint8, *array.Boolean:
		s.how, s.quotes = asBare, false
	case *array.Float32, *array.Float64:
		if s.how, s.quotes = asBare, false; st.quotes {
			s.how = asJSONFloat
		}
	case *array.Date32, *array.MonthDayNanoInterval, *array.Binary:
		s.how = asBare
	case *array.Decimal128:
		s.how, s.decimals, s.scale = asDecimal, a.Values(), int(a.DataType().(*arrow.Decimal128Type).Scale)
	case *array.List:
		s.how, s.quotes, s.int32s = asList, false, column.Offsets(data)
		s.children = []speller{newSpeller(a.ListValues(), jsonStyle, most)}
	case *array.Map:
		s.how, s.quotes, s.int32s = asMap, false, column.Offsets(data)
		s.children = []speller{newKeySpeller(a.Keys(), most), newSpeller(a.Items(), jsonStyle, most)}
	case *array.Struct:
		fields := a.DataType().(*arrow.StructType)
		if s.how, s.quotes = asStruct, false; hive.IsUnion(fields) {
			s.how = asUnion
		}
		s.children = make([]speller, a.NumField())
		for i := range s.children {
			s.children[i] = newSpeller(a.Field(i), jsonStyle, most)
			s.children[i].key = appendKey(nil, fields.Field(i).Name)
		}
	}
	return s
}

// newKeySpeller spells any value as a JSON string.
func newKeySpeller(a arrow.Array, most bool) speller {
	s := newSpeller(a, style{`"NULL"`, jsonEscapes, false}, most)
	if s.quotes = true; s.how >= asList {
		s.how = asText
	}
	return s
}

func appendKey(dst []byte, name string) []byte { return append(AppendJSONString(dst, name), ':') }

func (s *speller) isNull(row int) bool {
	return s.valid != nil && bitutil.BitIsNotSet(s.valid, s.first+row)
}

func (s *speller) append(dst []byte, row int) []byte {
	if s.isNull(row) {
		return append(dst, s.null...)
	}
	if s.quotes {
		dst = append(dst, '"')
	}
	switch s.how {
	case asPlainString:
		const piece = 32 // copying a whole one costs less than a call
		if value, end := s.text.Row(row), len(dst); len(value) <= piece && cap(value) >= piece && cap(dst)-end >= piece {
			*(*[piece]byte)(dst[end : end+piece]) = [piece]byte(value[:piece])
			dst = dst[:end+len(value)]
		} else {
			dst = append(dst, value...)
		}
	case asInt64:
		dst = appendInt(dst, s.int64s[row])
	case asInt32:
		dst = appendInt(dst, int64(s.int32s[row]))
	case asDecimal:
		dst = appendDecimal(dst, s.decimals[row], s.scale)
	case asText:
		dst = escapeTail(AppendText(dst, s.values, row), len(dst), s.escapes)
	case asBare:
		dst = AppendText(dst, s.values, row)
	case asJSONFloat:
		dst = quoteWord(AppendText(dst, s.values, row), len(dst))
	default:
		return s.appendNested(dst, row)
	}
	if s.quotes {
		dst = append(dst, '"')
	}
	return dst
}

func (s *speller) appendNested(dst []byte, row int) []byte {
	switch s.how {
	case asList:
		dst = append(dst, '[')
		for i := int(s.int32s[row]); i < int(s.int32s[row+1]); i++ {
			dst = append(s.children[0].append(dst, i), ',')
		}
		return closeList(dst, ']')
	case asMap:
		dst = append(dst, '{')
		for i := int(s.int32s[row]); i < int(s.int32s[row+1]); i++ {
			dst = append(s.children[0].append(dst, i), ':')
			dst = append(s.children[1].append(dst, i), ',')
		}
		return closeList(dst, '}')
	case asUnion: // its tag, and the value of the one alternative that is set
		dst = append(s.children[0].append(append(dst, `{"tag":`...), row), `,"value":`...)
		for i := 1; i < len(s.children); i++ {
			if !s.children[i].isNull(row) {
				return append(s.children[i].append(dst, row), '}')
			}
		}
		return append(dst, "null}"...)
	default:
		return appendObject(dst, s.children, row)
	}
}

func appendObject(dst []byte, fields []speller, row int) []byte {
	dst = append(dst, '{')
	for i := range fields {
		dst = append(fields[i].append(append(dst, fields[i].key...), row), ',')
	}
	return closeList(dst, '}')
}

// closeList ends a list in which every item is followed by a comma.
func closeList(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
