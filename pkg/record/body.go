package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Body is the rows of a record: columns of equal length, at least one. Its bytes are one Arrow IPC
// stream that any Arrow reader takes as it is.
type Body []Column

// Rows is the length of the columns.
func (b Body) Rows() int { return b[0].Rows() }

// Fields lists the columns' names and types.
func (b Body) Fields() []arrow.Field {
	fields := make([]arrow.Field, len(b))
	for i := range b {
		fields[i] = b[i].Field
	}
	return fields
}

// Find returns the column of that name in any letter case, or nil.
func (b Body) Find(name string) *Column {
	if i := slices.IndexFunc(b, func(c Column) bool { return strings.EqualFold(c.Field.Name, name) }); i >= 0 {
		return &b[i]
	}
	return nil
}

// Fits reports whether a body has these columns, though text may be a dictionary in one and plain in
// the other.
func (b Body) Fits(fields []arrow.Field) bool {
	plain := func(t arrow.DataType) arrow.DataType {
		if t.ID() == arrow.DICTIONARY {
			return arrow.BinaryTypes.String
		}
		return t
	}
	return slices.EqualFunc(b, fields, func(c Column, f arrow.Field) bool {
		return c.Field.Name == f.Name && arrow.TypeEqual(plain(c.Field.Type), plain(f.Type))
	})
}

// Release releases every column.
func (b Body) Release() {
	for i := range b {
		b[i].Release()
	}
}

// Bytes is the value of a record with this body.
func (b Body) Bytes() []byte {
	return bytes.Join(append(b.appendBatch(pieces{schemaMessage(b.Fields())}), []byte(endOfStream)), nil)
}

func schemaMessage(fields []arrow.Field) []byte {
	var empty bytes.Buffer
	if err := ipc.NewWriter(&empty, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		panic(fmt.Sprintf("writing a schema to memory: %v", err))
	}
	return empty.Bytes()[:empty.Len()-len(endOfStream)]
}

// appendBatch adds the dictionaries, numbered in the order of their columns, and then the rows.
func (b Body) appendBatch(p pieces) pieces {
	batch := message{kind: batchMessage, rows: int64(b.Rows())}
	id := int64(0)
	for i := range b {
		c := &b[i]
		if c.IsDictionary() {
			p = p.appendMessage(message{kind: dictionaryMessage, id: id, rows: c.dictionary.nodes[0].rows, layout: c.dictionary})
			id++
		}
		batch.nodes = append(batch.nodes, c.values.nodes...)
		batch.buffers = append(batch.buffers, c.values.buffers...)
	}
	return p.appendMessage(batch)
}

// Parse finds the columns in a record's value, without reading or copying them.
func Parse(value []byte) (body Body, err error) {
	defer func() {
		// FlatBuffers are read without a check other than Go's own on every index.
		if damage := recover(); damage != nil {
			err = fmt.Errorf("%v", damage)
		}
		if err != nil {
			body, err = nil, fmt.Errorf("the record's value is damaged: %w", err)
		}
	}()
	_, rest, err := cutMetadata(value)
	if err != nil {
		return nil, err
	}
	reader, err := ipc.NewReader(bytes.NewReader(value[:len(value)-len(rest)]))
	if err != nil {
		return nil, err
	}
	defer reader.Release()

	var dictionaries []layout
	for {
		metadata, stream, err := cutMetadata(rest)
		if err != nil {
			return nil, err
		}
		var m message
		if m, rest, err = parseMessage(metadata, stream); err != nil {
			return nil, err
		}
		if m.kind == batchMessage {
			if string(rest) != endOfStream {
				return nil, errors.New("it does not end after its one batch")
			}
			return split(reader.Schema().Fields(), m, dictionaries)
		}
		if m.id != int64(len(dictionaries)) || len(m.nodes) != 1 || len(m.buffers) != 3 {
			return nil, errors.New("a dictionary is out of place")
		}
		dictionaries = append(dictionaries, m.layout)
	}
}

// split gives each field its share of the batch.
func split(fields []arrow.Field, batch message, dictionaries []layout) (Body, error) {
	if len(fields) == 0 || batch.rows > MaxRows {
		return nil, fmt.Errorf("it has %d columns and %d rows", len(fields), batch.rows)
	}
	body := make(Body, len(fields))
	for i, field := range fields {
		nodes, buffers := shape(field.Type)
		if nodes > len(batch.nodes) || buffers > len(batch.buffers) || batch.nodes[0].rows != batch.rows {
			return nil, fmt.Errorf("column %s does not match its type", field.Name)
		}
		body[i] = Column{Field: field, values: layout{batch.nodes[:nodes:nodes], batch.buffers[:buffers:buffers]}}
		batch.nodes, batch.buffers = batch.nodes[nodes:], batch.buffers[buffers:]
		if body[i].IsDictionary() {
			body[i].dictionary, dictionaries = dictionaries[0], dictionaries[1:]
		}
	}
	return body, nil
}

// shape counts the arrays and buffers of a type.
func shape(t arrow.DataType) (nodes, buffers int) {
	nodes, buffers = 1, len(t.Layout().Buffers)
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			n, b := shape(field.Type)
			nodes, buffers = nodes+n, buffers+b
		}
	}
	return nodes, buffers
}
