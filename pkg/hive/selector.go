package hive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Selector chooses partitions by their values. A nil Selector admits all.
type Selector struct {
	text string
	// A partition is admitted if it meets every condition of any one alternative.
	alternatives [][]condition
}

// NewSelector reads a command's PARTITION argument and the ranges of source.partitions; either may
// be empty, and a partition must fit both. Each is made of parts such as dt=2023-06-07, hr>=9 or a
// bare value for the next key, joined by / or a comma. Any one of the ranges is enough.
func NewSelector(keys []Column, partition string, ranges []string) (*Selector, error) {
	var texts []string
	var named []condition
	if partition != "" {
		var err error
		if named, err = parseConditions(keys, partition); err != nil {
			return nil, err
		}
		texts = append(texts, partition)
	}
	s := &Selector{}
	for _, text := range ranges {
		conditions, err := parseConditions(keys, text)
		if err != nil {
			return nil, err
		}
		s.alternatives = append(s.alternatives, slices.Concat(named, conditions))
	}
	if len(ranges) == 0 {
		s.alternatives = [][]condition{named}
	} else {
		texts = append(texts, strings.Join(ranges, " or "))
	}
	s.text = strings.Join(texts, " within ")
	return s, nil
}

// All reports whether the selector has no conditions.
func (s *Selector) All() bool { return s == nil || s.text == "" }

// String spells the selector as it was given.
func (s *Selector) String() string {
	if s.All() {
		return "all partitions"
	}
	return s.text
}

// Admits reports whether the partition with these values is chosen. Given the values of only the
// first keys, it reports whether any partition beneath them may be.
func (s *Selector) Admits(values []string) bool {
	return s == nil || slices.ContainsFunc(s.alternatives, func(conditions []condition) bool {
		return !slices.ContainsFunc(conditions, func(c condition) bool { return c.key < len(values) && !c.holds(values[c.key]) })
	})
}

var (
	comparisonPattern = regexp.MustCompile(`(?s)^\s*([\pL\pN_]+)\s*(<=|>=|!=|<>|==|=|<|>)\s*(.*?)\s*$`)
	// A comma ends a part only if a comparison follows, since values may hold commas.
	partPattern = regexp.MustCompile(`(?s)^((?:'[^']*'|"[^"]*"|[^/])*?)(?:/|$|,(\s*[\pL\pN_]+\s*[<>=!]))`)
)

func parseConditions(keys []Column, text string) ([]condition, error) {
	if len(keys) == 0 {
		return nil, fault.Usagef("cannot select partition %q: the table is not partitioned", text)
	}
	var conditions []condition
	next := 0
	for rest := strings.Trim(text, "/ "); rest != "" || conditions == nil; {
		found := partPattern.FindStringSubmatch(rest)
		part := found[1]
		rest = rest[len(found[0])-len(found[2]):]

		key, operator, value := next, "=", strings.TrimSpace(part)
		if m := comparisonPattern.FindStringSubmatch(part); m != nil {
			key, operator, value = findKey(keys, m[1]), m[2], m[3]
		}
		if key < 0 || key >= len(keys) {
			return nil, fault.Usagef("partition %q: %q fits no partition key; the keys are %s", text, part, strings.Join(Names(keys), ", "))
		}
		c, err := newCondition(keys[key], operator, value)
		if err != nil {
			return nil, fault.Usagef("partition %q: %w", text, err)
		}
		c.key, next = key, key+1
		conditions = append(conditions, c)
	}
	return conditions, nil
}

// findKey also takes the start of a name that only one key has, as w for week.
func findKey(keys []Column, name string) int {
	if i := IndexOf(keys, name); i >= 0 {
		return i
	}
	starts := func(c Column) bool { return strings.HasPrefix(c.Name, strings.ToLower(name)) }
	if i := slices.IndexFunc(keys, starts); i >= 0 && !slices.ContainsFunc(keys[i+1:], starts) {
		return i
	}
	return -1
}
