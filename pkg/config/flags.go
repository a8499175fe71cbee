package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Flags are settings of a pipeline that are offered on the command line.
type Flags struct{ values map[string]*flagValue }

// AddFlags registers a flag for each of the settings named, as in source.location, and for every
// setting of a section named, as in sink. A flag is called as its key is, with dashes, but
// sink.table is --into. The flag of a list may be repeated.
func AddFlags(to *pflag.FlagSet, paths ...string) *Flags {
	f := &Flags{values: map[string]*flagValue{}}
	for _, s := range leavesOf(reflect.ValueOf(NewPipeline("")), "") {
		name := cmp.Or(s.tag.Get("flag"), strings.ReplaceAll(s.key(), "_", "-"))
		section, _, _ := strings.Cut(s.path, ".")
		if name == "-" || !slices.Contains(paths, s.path) && !slices.Contains(paths, section) {
			continue
		}
		f.values[s.path] = &flagValue{scratch: s}
		flag := to.VarPF(f.values[s.path], name, "", s.usage())
		if s.value.Kind() == reflect.Bool {
			flag.NoOptDefVal = "true"
		}
	}
	return f
}

// Apply overrides the settings of p whose flags were given.
func (f *Flags) Apply(p *Pipeline) error {
	for _, s := range leavesOf(reflect.ValueOf(p), "") {
		value := f.values[s.path]
		if value == nil || value.given == nil {
			continue
		}
		s.value.SetZero()
		for _, text := range value.given {
			if err := s.set(text); err != nil {
				return fault.Usagef("%s: %w", s.path, err)
			}
		}
	}
	return nil
}

type flagValue struct {
	scratch setting // takes each value at once, so that a wrong one is refused with its flag's name
	given   []string
}

func (v *flagValue) Set(text string) error {
	v.given = append(v.given, text)
	return v.scratch.set(text)
}

func (v *flagValue) String() string { return v.scratch.tag.Get("default") }
func (v *flagValue) Type() string   { return v.scratch.typeName() }

func (s setting) usage() string {
	doc := strings.TrimSuffix(s.tag.Get("doc"), ".")
	if !strings.HasPrefix(doc, "ClickHouse") {
		doc = strings.ToLower(doc[:1]) + doc[1:]
	}
	if choices := s.choices(); len(choices) > 0 {
		doc += " (" + strings.Join(choices, " or ") + ")"
	}
	return doc
}

func (s setting) typeName() string {
	switch s.value.Interface().(type) {
	case Bytes:
		return "size"
	case Share:
		return "share"
	case time.Duration:
		return "duration"
	case int:
		return "number"
	case bool:
		return "bool"
	case []string:
		return "list"
	case map[string]string:
		return "column=type"
	default:
		return "text"
	}
}
