package metastore

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift struct by field number. Its values are strings, int16s, records, []any and
// map[string]string: all that the three calls made here need. The generated client for the whole
// service would add megabytes to the binary.
type record map[int16]any

// field returns the zero value for a field that is absent or of another type.
func field[T any](r record, id int16) T {
	value, _ := r[id].(T)
	return value
}

func listField[T any](r record, id int16) []T {
	var values []T
	for _, item := range field[[]any](r, id) {
		value, _ := item.(T)
		values = append(values, value)
	}
	return values
}

const maxDepth = 16

// Write implements thrift.TStruct.
func (r record) Write(ctx context.Context, p thrift.TProtocol) error {
	err := p.WriteStructBegin(ctx, "")
	for id, value := range r {
		switch value := value.(type) {
		case string:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.STRING, id), p.WriteString(ctx, value))
		case int16:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.I16, id), p.WriteI16(ctx, value))
		case record:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.STRUCT, id), value.Write(ctx, p))
		case []string:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.LIST, id), p.WriteListBegin(ctx, thrift.STRING, len(value)))
			for _, item := range value {
				err = errors.Join(err, p.WriteString(ctx, item))
			}
			err = errors.Join(err, p.WriteListEnd(ctx))
		}
		err = errors.Join(err, p.WriteFieldEnd(ctx))
	}
	return errors.Join(err, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
}

// Read implements thrift.TStruct.
func (r record) Read(ctx context.Context, p thrift.TProtocol) error { return r.read(ctx, p, 0) }

func (r record) read(ctx context.Context, p thrift.TProtocol, depth int) error {
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if kind == thrift.STOP {
			return p.ReadStructEnd(ctx)
		}
		if r[id], err = readValue(ctx, p, kind, depth+1); err != nil {
			return err
		}
		if err := p.ReadFieldEnd(ctx); err != nil {
			return err
		}
	}
}

func readValue(ctx context.Context, p thrift.TProtocol, kind thrift.TType, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the reply is nested more than %d deep", maxDepth)
	}
	switch kind {
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.STRUCT:
		r := record{}
		return r, r.read(ctx, p, depth)
	case thrift.LIST:
		return readList(ctx, p, depth)
	case thrift.MAP:
		return readMap(ctx, p, depth)
	default:
		return nil, p.Skip(ctx, kind)
	}
}

func readList(ctx context.Context, p thrift.TProtocol, depth int) ([]any, error) {
	kind, size, err := p.ReadListBegin(ctx)
	if err != nil {
		return nil, err
	}
	var items []any
	for range size {
		item, err := readValue(ctx, p, kind, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, p.ReadListEnd(ctx)
}

func readMap(ctx context.Context, p thrift.TProtocol, depth int) (map[string]string, error) {
	keyKind, valueKind, size, err := p.ReadMapBegin(ctx)
	if err != nil {
		return nil, err
	}
	entries := map[string]string{}
	for range size {
		key, err := readValue(ctx, p, keyKind, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := readValue(ctx, p, valueKind, depth+1)
		if err != nil {
			return nil, err
		}
		if name, ok := key.(string); ok {
			entries[name], _ = value.(string)
		}
	}
	return entries, p.ReadMapEnd(ctx)
}
