package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hivetail/hivetail/pkg/fault"
)

const (
	defaultsKey  = "defaults"
	pipelinesKey = "pipelines"
	maxFileBytes = 4 << 20
)

// Load reads a configuration file, completes it and checks it. Relative paths in it start from
// the file's directory. Every error is a usage error that names the line and quotes no secret.
func Load(file string) (*Config, error) {
	c, err := load(file)
	if err != nil {
		return nil, fault.Usagef("%s: %w", file, err)
	}
	return c, nil
}

func load(file string) (*Config, error) {
	root, err := readDocument(file)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	d := &decoder{dir: dir, lines: map[string]int{}}
	c, err := d.config(root)
	if err != nil {
		return nil, err
	}
	if err := c.Complete(); err != nil {
		return nil, d.locate(err)
	}
	for _, s := range c.leaves() {
		if s.holds() == "path" {
			s.value.SetString(resolve(dir, s.value.String()))
		}
	}
	return c, nil
}

func readDocument(file string) (*yaml.Node, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", errors.Unwrap(err))
	}
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %s, so it is no configuration", Bytes(maxFileBytes))
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the file is empty; `hivetail init TABLE` prints a configuration")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"): // which it would quote
			return nil, errors.New("a value that starts with * names no anchor; put it in quotes")
		case err != nil:
			return nil, fmt.Errorf("%s; check the indentation (blanks, not tabs), the quotes, and that colons and blanks are ASCII ones", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(&document, "", errors.New("a second YAML document starts here; remove the ---"))
		default:
			root = document.Content[0]
		}
	}
}

func (d *decoder) config(root *yaml.Node) (*Config, error) {
	entries, err := d.pairs(root, "")
	if err != nil {
		return nil, err
	}
	var own, pipelines []pair
	defaults := &yaml.Node{Kind: yaml.MappingNode}
	for _, entry := range entries {
		switch strings.ToLower(entry.key.Value) {
		case defaultsKey:
			defaults = entry.value
		case pipelinesKey:
			if pipelines, err = d.pairs(entry.value, pipelinesKey); err != nil {
				return nil, err
			}
		default:
			own = append(own, entry)
		}
	}
	c := &Config{}
	if err := d.entries(own, settingsOf(reflect.ValueOf(c).Elem(), ""), ""); err != nil {
		return nil, err
	}
	// Decoded alone first, so that a mistake in it is reported under its own name.
	if err := d.section(defaults, reflect.ValueOf(NewPipeline("")).Elem(), defaultsKey); err != nil {
		return nil, err
	}
	for _, entry := range pipelines {
		p := NewPipeline(entry.key.Value)
		d.lines[p.path()] = entry.key.Line
		for _, layer := range []*yaml.Node{defaults, entry.value} {
			if err := d.section(layer, reflect.ValueOf(p).Elem(), p.path()); err != nil {
				return nil, err
			}
		}
		c.Pipelines = append(c.Pipelines, p)
	}
	return c, nil
}

// locate adds the line of the setting that err is about, or of the nearest section around it.
func (d *decoder) locate(err error) error {
	if invalid, ok := errors.AsType[*settingError](err); ok {
		for path := invalid.path; path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
			if line, ok := d.lines[path]; ok {
				return fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
	return err
}
