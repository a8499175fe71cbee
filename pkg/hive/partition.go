package hive

import (
	"fmt"
	"strconv"
	"strings"
)

// DefaultPartition is the value under which Hive files rows whose key is NULL or empty.
const DefaultPartition = "__HIVE_DEFAULT_PARTITION__"

// Escape spells a partition key or value as Hive does in a directory's name.
func Escape(value string) string {
	if value == "" {
		return DefaultPartition
	}
	var b strings.Builder
	for _, c := range []byte(value) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Unescape is the inverse of Escape. As in Hive, a % without two hex digits stands for itself, and
// an escape is a character, not a byte of UTF-8.
func Unescape(name string) string {
	if !strings.Contains(name, "%") {
		return name
	}
	var b strings.Builder
	for i := 0; i < len(name); i++ {
		if name[i] == '%' && i+2 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				b.WriteRune(rune(code))
				i += 2
				continue
			}
		}
		b.WriteByte(name[i])
	}
	return b.String()
}

// PartitionName spells the values of the first keys as a path: dt=2023-06-07/hr=07.
func PartitionName(keys []Column, values []string) string {
	levels := make([]string, len(values))
	for i, value := range values {
		levels[i] = Escape(keys[i].Name) + "=" + Escape(value)
	}
	return strings.Join(levels, "/")
}

// ParseLevel returns the value in a directory's name, if the name is key=value.
func ParseLevel(key Column, name string) (value string, ok bool) {
	before, after, _ := strings.Cut(name, "=")
	if after == "" || !strings.EqualFold(Unescape(before), key.Name) {
		return "", false
	}
	return Unescape(after), true
}

// ParsePartitionName returns the values in a partition's name, which must have all the keys.
func ParsePartitionName(keys []Column, name string) ([]string, error) {
	if name == "" && len(keys) == 0 {
		return nil, nil
	}
	values := strings.Split(name, "/")
	ok := len(values) == len(keys)
	for i := 0; ok && i < len(keys); i++ {
		values[i], ok = ParseLevel(keys[i], values[i])
	}
	if !ok {
		return nil, fmt.Errorf("%q is not a partition of a table partitioned by (%s)", name, strings.Join(Names(keys), ", "))
	}
	return values, nil
}
