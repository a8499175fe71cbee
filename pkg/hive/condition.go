package hive

import (
	"fmt"
	"regexp"
	"strings"
)

// condition compares one partition key with a literal.
type condition struct {
	key      int
	operator string
	// compare orders a value against the literal; ok is false if the value is not of its type.
	compare func(value string) (order int, ok bool)
}

var conjunctionPattern = regexp.MustCompile(`(?i)\s(and|or)\s+[\pL\pN_]+\s*[<>=!]`)

func newCondition(key Column, operator, literal string) (condition, error) {
	if conjunctionPattern.MatchString(literal) {
		return condition{}, fmt.Errorf("write a comma for AND, and separate ranges for OR")
	}
	quoted := len(literal) >= 2 && literal[0] == literal[len(literal)-1] && strings.ContainsAny(literal[:1], `'"`)
	if quoted {
		literal = literal[1 : len(literal)-1]
	} else {
		literal = Unescape(literal)
	}
	if literal == "" {
		return condition{}, fmt.Errorf("%s lacks a value", key.Name)
	}
	c := condition{operator: operator}
	c.compare = func(value string) (int, bool) { return strings.Compare(value, literal), true }
	if literal == DefaultPartition && !c.orders() {
		return c, nil
	}

	number, isNumber := parseNumber(literal)
	byNumber := func(value string) (int, bool) {
		n, ok := parseNumber(value)
		if !ok {
			return 0, false
		}
		return n.Cmp(number), true
	}
	valid := true
	switch key.Type.Kind {
	case TinyInt, SmallInt, Int, BigInt, Float, Double, Decimal:
		c.compare, valid = byNumber, isNumber
	case Date, Timestamp, TimestampLocalTZ:
		at, isTime := parseTime(literal)
		valid = isTime
		c.compare = func(value string) (int, bool) {
			t, ok := parseTime(value)
			return t.Compare(at), ok
		}
	case Boolean:
		c.compare = func(value string) (int, bool) {
			return strings.Compare(strings.ToLower(value), strings.ToLower(literal)), true
		}
	default:
		// As in Hive, month>=7 admits the text 07 and 10. Values that are no numbers, such as
		// 2023-06-07 under dt>=2023, still compare as text.
		if byText := c.compare; isNumber && !quoted && c.orders() {
			c.compare = func(value string) (int, bool) {
				if order, ok := byNumber(value); ok {
					return order, true
				}
				return byText(value)
			}
		}
	}
	if !valid {
		return c, fmt.Errorf("%s is of type %s, which %q is not", key.Name, key.Type, literal)
	}
	return c, nil
}

func (c condition) orders() bool { return c.operator != "<>" && strings.ContainsAny(c.operator, "<>") }

func (c condition) holds(value string) bool {
	order, ok := c.compare(value)
	if value == DefaultPartition && c.orders() {
		return false // it stands for NULL, which lies in no range
	}
	switch c.operator {
	case "<":
		return ok && order < 0
	case "<=":
		return ok && order <= 0
	case ">":
		return ok && order > 0
	case ">=":
		return ok && order >= 0
	case "!=", "<>":
		return !ok || order != 0
	default:
		return ok && order == 0
	}
}
