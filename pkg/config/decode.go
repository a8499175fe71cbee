package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxMerges bounds the use of YAML's << key, through which a small file can stand for a huge one.
const maxMerges = 10_000

// decoder fills settings from YAML nodes. It is not the library's own decoder because that one
// quotes values, passwords too, in its errors. Decoding onto a filled struct merges: sections and
// maps keep what the node does not mention, and lists are replaced.
type decoder struct {
	dir    string
	lines  map[string]int // of each setting that was read, by path
	merges int
}

type pair struct{ key, value *yaml.Node }

func errorAt(node *yaml.Node, path string, err error) error {
	if path == "" {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return fmt.Errorf("line %d: %s: %w", node.Line, path, err)
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// items views a node as a list; a single value is a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// pairs lists a mapping's entries, then those that << merges in under other keys.
func (d *decoder) pairs(node *yaml.Node, path string) ([]pair, error) {
	if node = unalias(node); isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, path, errors.New("expected `key: value` entries, with a blank after each colon"))
	}
	var merged, own []pair
	seen := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := unalias(entry[0]), unalias(entry[1])
		if line, twice := seen[strings.ToLower(key.Value)]; twice {
			return nil, errorAt(key, path, fmt.Errorf("%.40q is already set on line %d", key.Value, line))
		}
		if seen[strings.ToLower(key.Value)] = key.Line; key.ShortTag() != "!!merge" {
			own = append(own, pair{key, value})
			continue
		}
		for _, source := range items(value) {
			if d.merges++; d.merges > maxMerges {
				return nil, errorAt(key, path, errors.New("too many << merges; use `defaults`"))
			}
			more, err := d.pairs(source, path)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		}
	}
	for _, entry := range merged {
		if _, taken := seen[strings.ToLower(entry.key.Value)]; !taken {
			seen[strings.ToLower(entry.key.Value)], own = entry.key.Line, append(own, entry)
		}
	}
	return own, nil
}

func (d *decoder) section(node *yaml.Node, into reflect.Value, path string) error {
	entries, err := d.pairs(node, path)
	if err != nil {
		return err
	}
	return d.entries(entries, settingsOf(into, path), path)
}

func (d *decoder) entries(entries []pair, settings []setting, path string) error {
	secretLine := 0
	for _, entry := range entries {
		i := slices.IndexFunc(settings, func(s setting) bool { return strings.EqualFold(s.key(), entry.key.Value) })
		switch {
		case i < 0 && entry.key.Line == secretLine:
			// The key may be the rest of a password with a comma in it.
			return errorAt(entry.key, path, errors.New("unknown key after a password or URL; put that in quotes"))
		case i < 0:
			return errorAt(entry.key, path, unknownKey(entry.key.Value, settings, path))
		case settings[i].holds() == "secret" || settings[i].holds() == "url":
			secretLine = entry.key.Line
		}
		d.lines[settings[i].path] = entry.key.Line
		if err := d.setting(entry.value, settings[i]); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) setting(node *yaml.Node, s setting) error {
	switch kind := s.value.Kind(); {
	case kind == reflect.Pointer:
		return d.optional(node, s)
	case kind == reflect.Struct:
		return d.section(node, s.value, s.path)
	case kind == reflect.Map:
		return d.mapping(node, s)
	case kind == reflect.Slice:
		return d.list(node, s)
	case isNull(node):
		return nil
	default:
		return d.scalar(node, s)
	}
}

// optional reads a section whose presence turns something on.
func (d *decoder) optional(node *yaml.Node, s setting) error {
	if isNull(node) && node.Value == "" {
		return errorAt(node, s.path, errors.New("the section is empty; give its settings, or write {} to turn it on or false to turn it off"))
	}
	on, err := parseBool(node.Value)
	isSwitch := err == nil
	if isNull(node) || isSwitch && !on {
		s.value.SetZero()
		return nil
	}
	if s.value.IsNil() {
		s.value.Set(reflect.New(s.value.Type().Elem()))
		applyDefaults(s.value.Interface())
	}
	if isSwitch {
		return nil
	}
	return d.section(node, s.value.Elem(), s.path)
}

func (d *decoder) list(node *yaml.Node, s setting) error {
	if s.value.SetZero(); isNull(node) {
		return nil
	}
	for _, item := range items(node) {
		var err error
		if element := s.value.Type().Elem(); element.Kind() == reflect.Struct {
			s.value.Set(reflect.Append(s.value, reflect.Zero(element)))
			err = d.section(item, s.value.Index(s.value.Len()-1), s.path)
		} else {
			err = d.scalar(unalias(item), s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node *yaml.Node, s setting) error {
	entries, err := d.pairs(node, s.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := d.text(entry.value, s)
		if err == nil && text == "" {
			err = errors.New("an entry lacks its value; put a type with a comma in quotes")
		}
		if err != nil {
			return errorAt(entry.value, s.path, err)
		}
		put(s.value.Addr().Interface().(*map[string]string), entry.key.Value, text)
	}
	return nil
}

func (d *decoder) scalar(node *yaml.Node, s setting) error {
	text, err := d.text(node, s)
	if err == nil {
		err = s.set(text)
	}
	if err != nil {
		return errorAt(node, s.path, err)
	}
	return nil
}

func (d *decoder) text(node *yaml.Node, s setting) (string, error) {
	if node.Kind != yaml.ScalarNode || !strings.HasPrefix(node.ShortTag(), "!!") {
		return "", errors.New("expected a single value; put it in quotes if it starts with a symbol")
	}
	return expand(node.Value, d.dir, s.holds() == "url")
}
