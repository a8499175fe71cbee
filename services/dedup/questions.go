package dedup

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/tally"
)

// A page has limit rows, or fewer once it has passed pageBytes.
const (
	defaultLimit = 100
	maxLimit     = 100_000
	pageBytes    = 8 << 20
)

func (p *parameters) limit() int { return int(p.number("limit", defaultLimit, 1, maxLimit)) }

// resume starts a page after the key that the page before ended with.
func (p *parameters) resume() []byte {
	if last := p.key("after"); len(last) > 0 {
		return tally.After(last)
	}
	return nil
}

func countOfValue(t *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
	p.only("value", "null")
	return tally.Only(p.value(t)), func(s *tally.Stream) (fields, error) {
		if !s.Next() {
			return fields{"count": 0}, s.Err()
		}
		return fields{"count": s.Count()}, nil
	}
}

func distinctCount(_ *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
	p.only()
	return tally.Filter{}, func(s *tally.Stream) (fields, error) {
		var distinct, repeated, rows int64
		for s.Next() {
			distinct, repeated, rows = distinct+1, repeated+min(s.Count()-1, 1), rows+s.Count()
		}
		return fields{"distinct": distinct, "repeated": repeated, "rows": rows}, s.Err()
	}
}

func valuesFrom(minCount int64) question {
	return func(t *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
		p.only("min_count", "limit", "after")
		page := newPage(t, p.limit(), "")
		return tally.Filter{From: p.resume(), MinCount: p.number("min_count", minCount, 1, maxNumber)}, func(s *tally.Stream) (fields, error) {
			for s.Next() && page.takes(s.Key()) {
				if err := page.rows.AddCount(s.Key(), s.Count()); err != nil {
					return nil, err
				}
			}
			return page.counts(), s.Err()
		}
	}
}

func topValues(t *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
	p.only("min_count", "limit", "after")
	page := newPage(t, p.limit(), "")
	// A place in the ranking is the count in eight bytes, and then the key.
	last := tally.Ranked{Count: 1 << 62}
	if place := p.key("after"); len(place) > 8 {
		last = tally.Ranked{Count: int64(binary.BigEndian.Uint64(place)), Key: place[8:]}
	} else if len(place) > 0 {
		p.failf("after is not the next of an earlier answer")
	}
	return tally.Filter{MinCount: p.number("min_count", 1, 1, maxNumber)}, func(s *tally.Stream) (fields, error) {
		top := tally.NewTop(page.limit+1, p.maxBytes)
		for s.Next() {
			if s.Count() > last.Count || s.Count() == last.Count && bytes.Compare(s.Key(), last.Key) <= 0 {
				continue
			}
			if err := top.Add(s.Key(), s.Count()); err != nil {
				return nil, err
			}
		}
		for _, r := range top.Ranking() {
			if !page.takes(append(binary.BigEndian.AppendUint64(nil, uint64(r.Count)), r.Key...)) {
				break
			}
			if err := page.rows.AddCount(r.Key, r.Count); err != nil {
				return nil, err
			}
		}
		return page.counts(), s.Err()
	}
}

func allGroups(t *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
	p.only("as", "limit", "after")
	form := p.form()
	page := newPage(t, p.limit(), form)
	return tally.Filter{From: p.resume()}, func(s *tally.Stream) (fields, error) {
		groups := tally.NewGroups(s, t.spec, form, p.maxBytes)
		for groups.Next() && page.takes(groups.Key()) {
			if err := page.rows.AddGroup(groups); err != nil {
				return nil, err
			}
		}
		columns := page.rows.Columns()
		key, values := columns[:len(t.spec.Key)], columns[len(t.spec.Key)]
		list := make([]fields, values.Len())
		for row := range list {
			list[row] = fields{"group": object(t.columns, key, row), form.Field(): spell(values, row)}
		}
		return fields{"groups": list, "next": page.next()}, groups.Err()
	}
}

func oneGroup(t *tallied, p *parameters) (tally.Filter, func(*tally.Stream) (fields, error)) {
	p.only("value", "null", "as", "limit", "after")
	form, limit, skip := p.form(), p.limit(), int(p.number("after", 0, 0, maxNumber))
	return tally.Only(p.value(t)), func(s *tally.Stream) (fields, error) {
		groups := tally.NewGroups(s, t.spec, form, p.maxBytes)
		groups.Window(skip, limit)
		answer := fields{"found": groups.Next(), form.Field(): json.RawMessage("[]"), "next": nil}
		if form == tally.First {
			answer[form.Field()] = nil
		}
		if len(groups.Key()) == 0 || groups.Err() != nil {
			return answer, groups.Err()
		}
		rows := tally.NewRows(t.spec, t.columns, form)
		if err := rows.AddGroup(groups); err != nil {
			return nil, err
		}
		answer[form.Field()] = spell(rows.Columns()[len(t.spec.Key)], 0)
		if groups.Continues() {
			answer["next"] = strconv.Itoa(skip + limit)
		}
		return answer, nil
	}
}

// page is the rows of one answer.
type page struct {
	rows      *tally.Rows
	limit     int
	last      []byte // the place of the last row
	continues bool
}

func newPage(t *tallied, limit int, form tally.Form) *page {
	return &page{rows: tally.NewRows(t.spec, t.columns, form), limit: limit}
}

// takes reports whether there is room for a row, which has that place.
func (p *page) takes(place []byte) bool {
	if p.continues = p.rows.Len() == p.limit || p.rows.Bytes() >= pageBytes; !p.continues {
		p.last = append(p.last[:0], place...)
	}
	return !p.continues
}

func (p *page) next() *string {
	if !p.continues {
		return nil
	}
	return new(base64.RawURLEncoding.EncodeToString(p.last))
}

func (p *page) counts() fields {
	columns := p.rows.Columns()
	rows := make([]json.RawMessage, columns[0].Len())
	for row := range rows {
		rows[row] = object([]string{"value", "count"}, columns, row)
	}
	return fields{"values": rows, "next": p.next()}
}

func spell(a arrow.Array, row int) json.RawMessage { return render.AppendJSON(nil, a, row) }

func object(names []string, columns []arrow.Array, row int) json.RawMessage {
	text := []byte{'{'}
	for i, a := range columns {
		text = append(render.AppendJSON(append(render.AppendJSONString(text, names[i]), ':'), a, row), ',')
	}
	text[len(text)-1] = '}'
	return text
}
