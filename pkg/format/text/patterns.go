package text

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// timestampFormats read a text as milliseconds since 1970, which is all that Hive keeps of them.
type timestampFormats []func(text []byte) (millis int64, ok bool)

// parseTimestampFormats reads the property timestamp.formats, in which \, is a comma.
func parseTimestampFormats(list string) (timestampFormats, error) {
	var formats timestampFormats
	for format := range strings.SplitSeq(strings.ReplaceAll(list, `\,`, "\x00"), ",") {
		switch format = strings.ReplaceAll(format, "\x00", ","); format {
		case "":
			continue
		case "millis": // Hive tries it first, wherever it stands
			formats = append(timestampFormats{parseMillis}, formats...)
			continue
		case "iso8601":
			format = "uuuu-MM-dd'T'HH:mm:ss[." + string(anyFraction) + "]X"
		case "rfc1123":
			format = "[EEE, ]d MMM uuuu HH:mm[:ss] " + string(gmtOrOffset)
		}
		p, rest, err := parsePattern(format)
		if err == nil && rest != "" {
			err = fmt.Errorf("a ] has no [")
		}
		if err != nil {
			return nil, fmt.Errorf("timestamp.formats: cannot use %q: %w", format, err)
		}
		formats = append(formats, p.parse)
	}
	return formats, nil
}

func parseMillis(text []byte) (int64, bool) {
	const limit = 1e16 // the days of later times would not fit their column
	var n number
	if !n.read(text) {
		return 0, false
	}
	millis, ok := parseInteger(text)
	if n.scientific {
		value, _ := parseFloat(text, 64)
		millis, ok = int64(max(min(value, limit), -limit)), true
	}
	return millis, ok && -limit < millis && millis < limit
}

// The named formats need two elements for which Java has no letter.
const (
	anyFraction = '\x01'
	gmtOrOffset = '\x02'
)

// pattern is a pattern of Java's DateTimeFormatter.
type pattern []element

// element is a run of one letter, or else a literal or an optional section.
type element struct {
	letter   byte
	count    int
	literal  string
	optional pattern
}

// parsePattern reads up to the end or an unmatched ].
func parsePattern(text string) (p pattern, rest string, err error) {
	for text != "" && text[0] != ']' {
		var e element
		switch c := text[0]; {
		case c == '[':
			if e.optional, text, err = parsePattern(text[1:]); err != nil {
				return nil, "", err
			}
			text = strings.TrimPrefix(text, "]")
		case c == '\'':
			var closed bool
			if e.literal, text, closed = strings.Cut(text[1:], "'"); !closed {
				return nil, "", fmt.Errorf("a quote is not closed")
			}
			if e.literal == "" || strings.HasPrefix(text, "'") {
				e.literal += "'"
			}
		case c == anyFraction || c == gmtOrOffset:
			e.letter, text = c, text[1:]
		case c|0x20 < 'a' || c|0x20 > 'z':
			e.literal, text = text[:1], text[1:]
		case strings.IndexByte("yuMLdHhmsSaEXxZ", c) < 0:
			return nil, "", fmt.Errorf("the letter %c is not supported; declare the column as a string", c)
		default:
			after := strings.TrimLeft(text, text[:1])
			e.letter, e.count, text = c, len(text)-len(after), after
		}
		p = append(p, e)
	}
	return p, text, nil
}

// clock is what a pattern has read so far.
type clock struct {
	cursor
	year, month, day, hour, minute, second, nanos int
	hourOfHalf, half                              int // -1 until read
	east                                          int64
}

func (p pattern) parse(text []byte) (int64, bool) {
	c := clock{cursor: cursor{rest: text}, year: 1970, month: 1, day: 1, hourOfHalf: -1, half: -1}
	p.read(&c)
	if c.hourOfHalf >= 0 && c.half >= 0 {
		c.hour = c.hourOfHalf%12 + 12*c.half
	}
	// Java's default resolver moves February 30 to the month's last day, and allows 24:00.
	days, ok := epochDays(c.year, c.month, min(c.day, daysInMonth(c.year, c.month)))
	seconds := c.hour*3600 + c.minute*60 + c.second
	ok = ok && c.done() && c.day <= 31 && c.hourOfHalf <= 12 && c.minute < 60 && c.second < 60 && seconds <= secondsPerDay
	return (days*secondsPerDay+int64(seconds)-c.east)*1000 + int64(c.nanos/1e6), ok
}

func (p pattern) read(c *clock) {
	for _, e := range p {
		least := min(e.count, 2)
		switch e.letter {
		case 0:
			var ok bool
			if c.rest, ok = bytes.CutPrefix(c.rest, []byte(e.literal)); !ok {
				c.failed = true
			}
			if before := *c; e.optional != nil {
				if e.optional.read(c); c.failed {
					*c = before
				}
			}
		case 'y', 'u':
			if e.count == 2 {
				c.year = 2000 + c.number(2, 2)
			} else {
				c.year = c.number(min(e.count, 4), 4)
			}
		case 'M', 'L':
			if e.count <= 2 {
				c.month = c.number(least, 2)
			} else {
				c.month = 1 + c.name(12, e.count, func(i int) string { return time.Month(i + 1).String() })
			}
		case 'E':
			c.name(7, e.count, func(i int) string { return time.Weekday(i).String() })
		case 'a':
			c.half = c.name(2, e.count, func(i int) string { return [...]string{"AM", "PM"}[i] })
		case 'd':
			c.day = c.number(least, 2)
		case 'H':
			c.hour = c.number(least, 2)
		case 'h':
			c.hourOfHalf = c.number(least, 2)
		case 'm':
			c.minute = c.number(least, 2)
		case 's':
			c.second = c.number(least, 2)
		case 'S':
			c.nanos = c.cursor.nanos(e.count, min(e.count, 9))
		case anyFraction:
			c.nanos = c.cursor.nanos(1, 9)
		default:
			if e.letter == gmtOrOffset && string(c.rest) == "GMT" {
				c.rest = nil
			} else {
				c.east = c.offset()
			}
		}
	}
}

// name reads one of several English names: in full for four letters, or else its first three.
func (c *cursor) name(names, letters int, nameOf func(int) string) int {
	for i := range names {
		name := nameOf(i)
		if letters < 4 {
			name = name[:min(len(name), 3)]
		}
		if rest, ok := bytes.CutPrefix(c.rest, []byte(name)); ok {
			c.rest = rest
			return i
		}
	}
	c.failed = true
	return 0
}
