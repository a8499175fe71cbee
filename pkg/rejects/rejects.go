// Package rejects is the topic of rows that were not loaded, and why.
package rejects

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/stored"
)

const version = 1

// Row is a rejected row.
type Row struct {
	Row    int64  `json:"row"` // in its file, from 1; header lines are not rows
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Text is the row as a JSON object, or the line that a clean rule dropped, cut to MaxText.
	Text    string `json:"text"`
	Cleaned bool   `json:"cleaned,omitempty"` // a clean rule dropped it
}

// MaxText bounds Row.Text and Row.Reason. The whole row stays in its file.
const MaxText = 16 << 10

// Cut shortens text to MaxText.
func Cut(text string) string {
	if len(text) <= MaxText {
		return text
	}
	return strings.ToValidUTF8(text[:MaxText-len("…")], "") + "…"
}

// Origin is the file that rows come from.
type Origin struct {
	Partition  string         `json:"partition"`
	Generation string         `json:"generation"`
	File       string         `json:"file"`
	FileID     storage.FileID `json:"file_id"`
}

// Batch is the value of a record.
type Batch struct {
	Origin
	Rows []Row `json:"rows,omitempty"`
	// Retried lists rows rejected earlier that have since been sent in.
	Retried []int64 `json:"retried,omitempty"`
}

// Records stores the batch, in as many records as it takes.
func (b Batch) Records(topic string) []log.Record {
	if len(b.Rows)+len(b.Retried) == 0 {
		return nil
	}
	value := stored.Encode(version, b)
	if len(value) <= log.MaxRecordBytes || len(b.Rows)+len(b.Retried) == 1 {
		return []log.Record{{Topic: topic, Value: value}}
	}
	rows, retried := len(b.Rows)/2, (len(b.Retried)+1)/2
	return append(
		Batch{b.Origin, b.Rows[:rows], b.Retried[:retried]}.Records(topic),
		Batch{b.Origin, b.Rows[rows:], b.Retried[retried:]}.Records(topic)...)
}

// Decode reads a record.
func Decode(r log.Record) (Batch, error) {
	var b Batch
	if err := stored.Decode(version, r.Value, &b); err != nil {
		return b, fmt.Errorf("topic %s offset %d: %w", r.Topic, r.Offset, err)
	}
	return b, nil
}

// Entry is a rejected row with its origin.
type Entry struct {
	Origin
	Row
}

type place struct {
	generation string
	file       storage.FileID
	row        int64
}

// Each visits, oldest first, the rows of wanted origins that the topic still keeps and that have not
// been sent in since.
func Each(ctx context.Context, l log.Log, topic string, wanted func(Origin) bool, visit func(Entry) error) error {
	// scan decodes only the records that have a field, if one is named.
	scan := func(field string, visit func(Batch) error) error {
		key := []byte(`"` + field + `":`)
		_, err := log.Scan(ctx, l, topic, 0, log.Oldest, func(r log.Record) error {
			if field != "" && !bytes.Contains(r.Value, key) {
				return nil
			}
			b, err := Decode(r)
			if err != nil || !wanted(b.Origin) {
				return err
			}
			return visit(b)
		})
		return err
	}
	retried := map[place]bool{}
	err := scan("retried", func(b Batch) error {
		for _, row := range b.Retried {
			retried[place{b.Generation, b.FileID, row}] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	return scan("", func(b Batch) error {
		for _, row := range b.Rows {
			if retried[place{b.Generation, b.FileID, row.Row}] {
				continue
			}
			if err := visit(Entry{b.Origin, row}); err != nil {
				return err
			}
		}
		return nil
	})
}
