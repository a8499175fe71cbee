package record

import (
	"encoding/binary"
	"errors"
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"
)

// This file writes and reads the Arrow IPC messages that carry buffers. arrow-go does it only for
// whole batches, compressing or decompressing every column on the way. The numbers are those of
// Message.fbs in the Arrow format.
const (
	continuation = "\xff\xff\xff\xff"
	endOfStream  = continuation + "\x00\x00\x00\x00"

	metadataV5        = 4
	dictionaryMessage = 2
	batchMessage      = 3

	messageVersion, messageKind, messageHeader, messageBodyBytes = 0, 1, 2, 3
	batchRows, batchNodes, batchBuffers, batchCompression        = 0, 1, 2, 3
	dictionaryID, dictionaryBatch                                = 0, 1
)

// maxPlainBytes bounds what one buffer may claim: LZ4 shrinks nothing by more than 255 to 1.
const maxPlainBytes = 255 << 20

type message struct {
	kind byte
	id   int64 // of a dictionary
	rows int64
	layout
}

func padded(size int) int { return (size + 7) &^ 7 }

// size counts the length that stands before the bytes.
func (b buffer) size() int {
	if len(b.bytes) == 0 {
		return 0
	}
	return 8 + len(b.bytes)
}

// pieces are the bytes of a stream, not yet joined.
type pieces [][]byte

func (p pieces) appendMessage(m message) pieces {
	var zeros [8]byte
	metadata := m.metadata()
	start := binary.LittleEndian.AppendUint32([]byte(continuation), uint32(padded(len(metadata))))
	p = append(p, start, metadata, zeros[:-len(metadata)&7])
	lengths := make([]byte, 0, 8*len(m.buffers))
	for _, b := range m.buffers {
		if len(b.bytes) > 0 {
			lengths = binary.LittleEndian.AppendUint64(lengths, uint64(b.plainSize))
			p = append(p, lengths[len(lengths)-8:], b.bytes, zeros[:-len(b.bytes)&7])
		}
	}
	return p
}

func (m *message) metadata() []byte {
	b := flatbuffers.NewBuilder(192 + 16*(len(m.nodes)+len(m.buffers)))
	prependPair := func(first, second int64) {
		b.PrependInt64(second)
		b.PrependInt64(first)
	}
	b.StartVector(16, len(m.nodes), 8)
	for i := len(m.nodes) - 1; i >= 0; i-- {
		prependPair(m.nodes[i].rows, m.nodes[i].nulls)
	}
	nodes := b.EndVector(len(m.nodes))

	bodyBytes := 0
	for _, buffer := range m.buffers {
		bodyBytes += padded(buffer.size())
	}
	b.StartVector(16, len(m.buffers), 8)
	for i, offset := len(m.buffers)-1, bodyBytes; i >= 0; i-- {
		offset -= padded(m.buffers[i].size())
		prependPair(int64(offset), int64(m.buffers[i].size()))
	}
	buffers := b.EndVector(len(m.buffers))

	b.StartObject(2) // its defaults say: LZ4 frames, buffer by buffer
	compression := b.EndObject()

	b.StartObject(4)
	b.PrependInt64Slot(batchRows, m.rows, 0)
	b.PrependUOffsetTSlot(batchNodes, nodes, 0)
	b.PrependUOffsetTSlot(batchBuffers, buffers, 0)
	b.PrependUOffsetTSlot(batchCompression, compression, 0)
	header := b.EndObject()
	if m.kind == dictionaryMessage {
		b.StartObject(2)
		b.PrependInt64Slot(dictionaryID, m.id, 0)
		b.PrependUOffsetTSlot(dictionaryBatch, header, 0)
		header = b.EndObject()
	}

	b.StartObject(4)
	b.PrependInt64Slot(messageBodyBytes, int64(bodyBytes), 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.PrependInt16Slot(messageVersion, metadataV5, 0)
	b.PrependByteSlot(messageKind, m.kind, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

// cutMetadata splits off the metadata that the stream starts with. It is empty at the stream's end.
func cutMetadata(stream []byte) (metadata, rest []byte, err error) {
	if len(stream) < 8 || string(stream[:4]) != continuation {
		return nil, nil, errors.New("no Arrow message starts where one should")
	}
	end := 8 + int64(binary.LittleEndian.Uint32(stream[4:]))
	if end > int64(len(stream)) {
		return nil, nil, errors.New("it is cut short")
	}
	return stream[8:end:end], stream[end:], nil
}

// table reads a FlatBuffers table by field number. It panics on damaged bytes.
type table struct{ flatbuffers.Table }

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t *table) int64(field int) int64 { return t.GetInt64Slot(slot(field), 0) }

func (t *table) has(field int) bool { return t.Offset(slot(field)) != 0 }

func (t *table) table(field int) *table {
	return &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + flatbuffers.UOffsetT(t.Offset(slot(field))))}}
}

// pairs visits a vector of structs of two integers.
func (t *table) pairs(field int, visit func(first, second int64)) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	for vector := t.Bytes[t.Vector(offset):][:16*t.VectorLen(offset)]; len(vector) > 0; vector = vector[16:] {
		visit(flatbuffers.GetInt64(vector), flatbuffers.GetInt64(vector[8:]))
	}
}

// parseMessage reads the message that has this metadata, and returns what follows its body. It
// panics on damaged bytes.
func parseMessage(metadata, stream []byte) (m message, rest []byte, err error) {
	root := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}}
	bodyBytes := root.int64(messageBodyBytes)
	rest, body := stream[bodyBytes:], stream[:bodyBytes:bodyBytes]
	batch := root.table(messageHeader)
	if m.kind = root.GetByteSlot(slot(messageKind), 0); m.kind == dictionaryMessage {
		m.id, batch = batch.int64(dictionaryID), batch.table(dictionaryBatch)
	}
	if m.kind != dictionaryMessage && m.kind != batchMessage || !batch.has(batchCompression) {
		return m, nil, errors.New("a message is not a batch of compressed buffers")
	}
	m.rows = batch.int64(batchRows)
	batch.pairs(batchNodes, func(rows, nulls int64) {
		if nulls < 0 || rows < nulls || rows > maxPlainBytes {
			err = fmt.Errorf("an array claims %d rows and %d NULLs", rows, nulls)
		}
		m.nodes = append(m.nodes, node{rows, nulls})
	})
	batch.pairs(batchBuffers, func(offset, size int64) {
		b := buffer{plainSize: uncompressed}
		if size > 0 {
			b = buffer{flatbuffers.GetInt64(body[offset:]), body[offset+8 : offset+size : offset+size]}
		}
		if b.plainSize != uncompressed && (b.plainSize <= 0 || b.plainSize > min(255*size, maxPlainBytes)) {
			err = fmt.Errorf("a buffer of %d bytes claims to hold %d", size, b.plainSize)
		}
		m.buffers = append(m.buffers, b)
	})
	return m, rest, err
}
