package dedup

import (
	"encoding/base64"
	"encoding/hex"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/tally"
)

const maxNumber = 1 << 53

// parameters reads a request's query, and keeps the first error.
type parameters struct {
	url.Values
	maxBytes int64
	err      error
}

func (p *parameters) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fault.Usagef(format, args...)
	}
}

// only refuses other parameters, since a misspelt one would give the answer to another question.
func (p *parameters) only(names ...string) {
	names = append(names, "partition", "partitions")
	for name, values := range p.Values {
		if !slices.Contains(names, name) {
			p.failf("unknown parameter %q; this route takes %s", name, strings.Join(names, ", "))
		} else if len(values) > 1 && !slices.Contains([]string{"partitions", "value", "null"}, name) {
			p.failf("parameter %q is given twice; to select several partitions, repeat partitions", name)
		}
	}
}

func (p *parameters) number(name string, otherwise, least, most int64) int64 {
	if !p.Has(name) {
		return otherwise
	}
	n, err := strconv.ParseInt(p.Get(name), 10, 64)
	if err != nil || n < least || n > most {
		p.failf("%s is %q; give a whole number from %d to %d", name, p.Get(name), least, most)
		return otherwise
	}
	return n
}

func (p *parameters) key(name string) []byte {
	key, err := base64.RawURLEncoding.DecodeString(p.Get(name))
	if err != nil {
		p.failf("%s is not the next of an earlier answer", name)
	}
	return key
}

func (p *parameters) form() tally.Form {
	form := tally.Set
	if p.Has("as") {
		form = tally.Form(p.Get("as"))
	}
	if !form.Valid() {
		p.failf("as is %q; use set, list or first", form)
	}
	return form
}

// value is the key named by a value parameter for each column, but for those that null names.
func (p *parameters) value(t *tallied) []byte {
	texts, nulls := p.Values["value"], p.Values["null"]
	names := t.columns[:len(t.spec.Key)]
	var key []byte
	for i, name := range names {
		if at := slices.IndexFunc(nulls, func(n string) bool { return strings.EqualFold(n, name) }); at >= 0 {
			key, nulls = append(key, tally.NullKey()...), slices.Delete(slices.Clone(nulls), at, at+1)
			continue
		}
		if len(texts) == 0 {
			p.failf("give value=… or null=%s for column %s", name, name)
			return nil
		}
		of := t.spec.Key[i]
		if arrow.IsNested(of.Arrow().ID()) {
			p.failf("a value of column %s (%s) cannot be asked for alone: page through them all", name, of)
			return nil
		}
		value, ok := parseValue(of, texts[0])
		part, err := tally.Key([]hive.Type{of}, []arrow.Array{value})
		if !ok || err != nil {
			p.failf("%q is not a value of column %s (%s)", texts[0], name, of)
		}
		key, texts = append(key, part...), texts[1:]
	}
	if len(texts)+len(nulls) > 0 {
		p.failf("give one value or null for each of %s, and no more", strings.Join(names, ", "))
	}
	return key
}

// plainNumber has no exponent, which could ask for a huge number.
var plainNumber = regexp.MustCompile(`^[+-]?\d{0,80}\.?\d{0,80}$`)

// parseValue reads a value as answers spell it. Hive's cast, on which it builds, would also round or
// cut text to a value that nobody asked for.
func parseValue(t hive.Type, text string) (arrow.Array, bool) {
	switch t.Kind {
	case hive.Binary:
		raw, err := hex.DecodeString(text)
		return hive.Constant(hive.Type{Kind: hive.String}, string(raw), 1), err == nil
	case hive.String, hive.Varchar, hive.Char:
		if t.Kind != hive.Char || utf8.RuneCountInString(text) > t.Length {
			t = hive.Type{Kind: hive.String}
		}
		return hive.Constant(t, text, 1), true
	}
	value := hive.Constant(t, text, 1)
	if value.IsNull(0) {
		return value, false
	}
	spelled := render.Text(value, 0)
	switch t.Kind {
	case hive.Float, hive.Double, hive.Timestamp, hive.TimestampLocalTZ:
		return value, true
	case hive.Boolean, hive.Date:
		return value, strings.EqualFold(spelled, text)
	default:
		if !plainNumber.MatchString(text) {
			return value, false
		}
		asked, ok := new(big.Rat).SetString(text)
		held, _ := new(big.Rat).SetString(spelled)
		return value, ok && asked.Cmp(held) == 0
	}
}
