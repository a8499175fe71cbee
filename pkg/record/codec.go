package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

// The keys of a record's headers. Their values are text, so that any Kafka tool shows them.
const (
	keyVersion    = "hivetail.version"
	keyKind       = "hivetail.kind"
	keyPartition  = "hivetail.partition"
	keyGeneration = "hivetail.generation"
	keySeen       = "hivetail.seen"
	keyExtends    = "hivetail.extends"
	keyFile       = "hivetail.file"
	keyFileOrder  = "hivetail.file_order"
	keyFirstRow   = "hivetail.first_row"
	keyRows       = "hivetail.rows"
)

// HasRows reports whether a record of this kind has a Body.
func (k Kind) HasRows() bool { return k == Data || k == Known }

// Record makes the record with this header.
func (h *Header) Record(topic string, shard int, value []byte) log.Record {
	r := log.Record{Topic: topic, Shard: shard, Value: value, Headers: make([]log.Header, 0, 9)}
	text := func(key, value string) { r.Headers = append(r.Headers, log.Header{Key: key, Value: []byte(value)}) }
	number := func(key string, value int64) { text(key, strconv.FormatInt(value, 10)) }
	number(keyVersion, Version)
	text(keyKind, string(h.Kind))
	text(keyPartition, h.Partition)
	text(keyGeneration, h.Generation)
	number(keySeen, h.Seen.UnixMilli())
	if h.Extends {
		text(keyExtends, "true")
	}
	if h.Kind.HasRows() {
		text(keyFile, h.File)
		number(keyFileOrder, h.FileOrder)
		number(keyFirstRow, h.FirstRow)
		number(keyRows, int64(h.Rows))
	}
	return r
}

// HeaderOf reads a record's header. Its error names the record.
func HeaderOf(r log.Record) (Header, error) {
	h, err := parseHeader(r.Headers)
	if err != nil {
		return Header{}, fmt.Errorf("the record at offset %d of topic %s shard %d: %w", r.Offset, r.Topic, r.Shard, err)
	}
	return h, nil
}

func parseHeader(headers []log.Header) (Header, error) {
	var first error
	fail := func(format string, args ...any) {
		if first == nil {
			first = fmt.Errorf(format, args...)
		}
	}
	find := func(key string) (string, bool) {
		for _, header := range headers {
			if header.Key == key {
				return string(header.Value), true
			}
		}
		return "", false
	}
	text := func(key string) string {
		value, ok := find(key)
		if !ok {
			fail("it has no header %s, so hivetail did not write it", key)
		}
		return value
	}
	number := func(key string) int64 {
		value, err := strconv.ParseInt(text(key), 10, 64)
		if err != nil {
			fail("its header %s is not a number", key)
		}
		return value
	}

	if version := number(keyVersion); first == nil {
		first = stored.CheckVersion(Version, int(version))
	}
	h := Header{
		Kind: Kind(text(keyKind)), Partition: text(keyPartition), Generation: text(keyGeneration),
		Seen: time.UnixMilli(number(keySeen)),
	}
	_, h.Extends = find(keyExtends)
	if h.Generation == "" || strings.Trim(h.Generation, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		fail("its generation %q is not a token", h.Generation)
	}
	switch h.Kind {
	case Data, Known:
		h.File, h.FileOrder, h.FirstRow, h.Rows = text(keyFile), number(keyFileOrder), number(keyFirstRow), int(number(keyRows))
		if h.FileOrder < 0 || h.FirstRow < 0 || h.Rows < 0 || h.Rows > MaxRows {
			fail("it claims %d rows from row %d of file %d", h.Rows, h.FirstRow, h.FileOrder)
		}
	case Begin, Seal, Expire:
	default:
		fail("its kind %q is unknown", h.Kind)
	}
	return h, first
}

// EncodeFiles is the value of a Seal: for each file, how its stamp differs from the one before.
func EncodeFiles(files []FileStamp) []byte {
	value := []byte{}
	var last FileStamp
	for _, f := range files {
		value = binary.AppendVarint(value, int64(f.ID-last.ID))
		value = binary.AppendVarint(value, f.Size-last.Size)
		value = binary.AppendVarint(value, f.ModTime-last.ModTime)
		value = binary.AppendVarint(value, f.Checked-f.Size)
		value = binary.AppendVarint(value, int64(f.Sample))
		last = f
	}
	return value
}

// DecodeFiles is the inverse of EncodeFiles.
func DecodeFiles(value []byte) ([]FileStamp, error) {
	var files []FileStamp
	var last FileStamp
	for len(value) > 0 {
		var steps [5]int64
		for i := range steps {
			step, size := binary.Varint(value)
			if size <= 0 {
				return nil, errors.New("a seal's list of files is damaged")
			}
			steps[i], value = step, value[size:]
		}
		size := last.Size + steps[1]
		last = FileStamp{last.ID + uint64(steps[0]), size, last.ModTime + steps[2], size + steps[3], uint64(steps[4])}
		files = append(files, last)
	}
	return files, nil
}
