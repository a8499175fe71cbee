package parquet

import (
	"bytes"
	"context"

	"github.com/apache/thrift/lib/go/thrift"
)

// message reads Thrift's compact protocol from memory, so no call needs a context.
type message struct {
	*thrift.TCompactProtocol
	unread *bytes.Buffer
}

func newMessage(b []byte) message {
	unread := bytes.NewBuffer(b)
	return message{thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: unread}, nil), unread}
}

// eachField goes through a struct. For each field, read must consume or skip the value.
func (m message) eachField(read func(id int16, t thrift.TType) error) error {
	_, err := m.ReadStructBegin(context.Background())
	for err == nil {
		var t thrift.TType
		var id int16
		if _, t, id, err = m.ReadFieldBegin(context.Background()); err == nil && t == thrift.STOP {
			return m.ReadStructEnd(context.Background())
		} else if err == nil {
			err = read(id, t)
		}
	}
	return err
}

func (m message) skip(t thrift.TType) error { return m.Skip(context.Background(), t) }

// numbers holds a struct's first fields that are i32 or bool, by their IDs.
type numbers struct {
	values [8]int32
	has    [8]bool
}

// readNumber notes a field in to, or skips it.
func (m message) readNumber(to *numbers, id int16, t thrift.TType) (err error) {
	switch {
	case id < 0 || int(id) >= len(to.values) || t != thrift.I32 && t != thrift.BOOL:
		return m.skip(t)
	case t == thrift.I32:
		to.values[id], err = m.ReadI32(context.Background())
	default:
		var set bool
		if set, err = m.ReadBool(context.Background()); set {
			to.values[id] = 1
		}
	}
	to.has[id] = true
	return err
}
