package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setting is a field of one of the configuration's structs.
type setting struct {
	path  string // such as pipelines.ads.sink.table
	tag   reflect.StructTag
	value reflect.Value
}

func (s setting) key() string   { return s.tag.Get("yaml") }
func (s setting) holds() string { return s.tag.Get("holds") }

func (s setting) choices() []string {
	return strings.FieldsFunc(s.tag.Get("enum"), func(r rune) bool { return r == ',' })
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// settingsOf lists the fields of a struct.
func settingsOf(section reflect.Value, path string) []setting {
	var settings []setting
	for field, value := range section.Fields() {
		if key := field.Tag.Get("yaml"); key != "" && key != "-" {
			settings = append(settings, setting{join(path, key), field.Tag, value})
		}
	}
	return settings
}

// leavesOf lists the settings in a section and in all that are present beneath it.
func leavesOf(section reflect.Value, path string) []setting {
	var leaves []setting
	for _, s := range settingsOf(reflect.Indirect(section), path) {
		switch inner := reflect.Indirect(s.value); {
		case !inner.IsValid():
		case inner.Kind() == reflect.Struct:
			leaves = append(leaves, leavesOf(inner, s.path)...)
		case inner.Kind() == reflect.Slice && inner.Type().Elem().Kind() == reflect.Struct:
			for i := range inner.Len() {
				leaves = append(leaves, leavesOf(inner.Index(i), s.path)...)
			}
		default:
			leaves = append(leaves, s)
		}
	}
	return leaves
}

// applyDefaults fills the settings of a section that are zero.
func applyDefaults(section any) {
	for _, s := range leavesOf(reflect.ValueOf(section), "") {
		if text := s.tag.Get("default"); text != "" && s.value.IsZero() {
			if err := s.set(text); err != nil {
				panic(fmt.Sprintf("the default tag of %s: %v", s.path, err))
			}
		}
	}
}

// set parses text into the setting, or adds it to a list or map. Its errors never quote the text.
func (s setting) set(text string) (err error) {
	if s.holds() != "secret" {
		text = strings.TrimSpace(text)
	}
	if s.holds() == "columns" || len(s.choices()) > 0 {
		text = strings.ToLower(text)
	}
	switch to := s.value.Addr().Interface().(type) {
	case *Bytes:
		*to, err = ParseBytes(text)
	case *Share:
		*to, err = parseShare(text)
	case *time.Duration:
		*to, err = parseDuration(text)
	case *int:
		if *to, err = strconv.Atoi(strings.ReplaceAll(text, "_", "")); err != nil || *to < 0 {
			return errors.New("expected a whole number, 0 or more")
		}
	case *bool:
		*to, err = parseBool(text)
	case *[]string:
		if s.holds() == "" {
			*to = append(*to, text)
		} else {
			*to = append(*to, splitItems(text)...)
		}
	case *map[string]string:
		for _, item := range splitItems(text) {
			name, value, ok := strings.Cut(item, "=")
			if !ok {
				return errors.New("expected COLUMN=TYPE")
			}
			put(to, name, value)
		}
	default:
		s.value.SetString(text)
		return s.checkChoice()
	}
	return err
}

func put(m *map[string]string, column, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[strings.ToLower(strings.TrimSpace(column))] = strings.TrimSpace(value)
}

func (s setting) checkChoice() error {
	if choices := s.choices(); len(choices) > 0 && !s.value.IsZero() && !slices.Contains(choices, s.value.String()) {
		return fmt.Errorf("expected %s", strings.Join(choices, " or "))
	}
	return nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	default:
		return false, errors.New("expected true or false")
	}
}

// splitItems splits at the commas outside parentheses, so that Decimal(9,2) stays whole.
func splitItems(text string) []string {
	depth := 0
	var items []string
	start := 0
	for i, c := range text + "," {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && (depth <= 0 || i == len(text)):
			items = append(items, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	return items
}
