package clickhouse

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"strings"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Settings are ClickHouse's settings for one statement, or its query_id. Later ones win.
type Settings map[string]any

// Stream runs a user's query in the URL's database, and returns its output in a format such as
// ArrowStream. A failure after the first bytes comes from Read, never as an early end.
func (c *Client) Stream(ctx context.Context, format, sql string, settings ...Settings) (io.ReadCloser, error) {
	if c.address.database != "" {
		settings = append([]Settings{{"database": c.address.database}}, settings...)
	}
	return c.send(ctx, format, len(sql), payload{"text/plain", strings.NewReader(sql)}, settings)
}

// Exec runs a statement whose names are all qualified.
func (c *Client) Exec(ctx context.Context, sql string, settings ...Settings) error {
	return drain(c.send(ctx, "Null", len(sql), payload{"text/plain", strings.NewReader(sql)}, whole(settings)))
}

// Insert runs a statement that ends with a FORMAT clause, and streams data to it. It may return
// while data is still being read, so a caller that writes to a pipe then closes the pipe.
func (c *Client) Insert(ctx context.Context, sql string, data io.Reader, settings ...Settings) error {
	body := io.MultiReader(strings.NewReader(sql+"\n"), bufio.NewReaderSize(data, 2*stretch))
	return drain(c.send(ctx, "Null", len(sql), payload{"application/octet-stream", body}, whole(settings)))
}

// Select runs a query whose names are all qualified. Columns fill T's fields as JSON would, so text
// must be valid UTF-8.
func Select[T any](ctx context.Context, c *Client, sql string, settings ...Settings) ([]T, error) {
	return decode[T](c.send(ctx, "JSONEachRow", len(sql), payload{"text/plain", strings.NewReader(sql)}, forJSON(settings)))
}

// Value runs a query that gives one row with one column.
func Value[T any](ctx context.Context, c *Client, sql string, settings ...Settings) (value T, err error) {
	rows, err := decode[[1]T](c.send(ctx, "JSONCompactEachRow", len(sql), payload{"text/plain", strings.NewReader(sql)}, forJSON(settings)))
	if err != nil {
		return value, err
	}
	if len(rows) != 1 {
		return value, fmt.Errorf("ClickHouse gave %d rows where one was due", len(rows))
	}
	return rows[0][0], nil
}

// External is a table that exists for one query, in the server's memory.
type External struct {
	Name      string // letters only
	Structure string // as in CREATE TABLE
	Format    string
	Data      []byte
}

// SelectFrom is Select with an external table.
func SelectFrom[T any](ctx context.Context, c *Client, sql string, table External, settings ...Settings) ([]T, error) {
	var head bytes.Buffer
	form := multipart.NewWriter(&head)
	err := errors.Join(form.WriteField("query", sql),
		form.WriteField(table.Name+"_structure", table.Structure), form.WriteField(table.Name+"_format", table.Format))
	if _, fileErr := form.CreateFormFile(table.Name, table.Name); err != nil || fileErr != nil {
		return nil, errors.Join(err, fileErr)
	}
	body := io.MultiReader(&head, bytes.NewReader(table.Data), strings.NewReader("\r\n--"+form.Boundary()+"--\r\n"))
	return decode[T](c.send(ctx, "JSONEachRow", len(sql), payload{form.FormDataContentType(), body}, forJSON(settings)))
}

func forJSON(settings []Settings) []Settings {
	return whole(append([]Settings{{"output_format_json_quote_64bit_integers": 0}}, settings...))
}

// whole overrules a profile under which a statement could succeed with part of its work undone, or
// with an old result.
func whole(settings []Settings) []Settings {
	const defaultDDLSeconds = 180
	return append([]Settings{{
		"use_query_cache": 0, "skip_unavailable_shards": 0,
		"result_overflow_mode": "throw", "read_overflow_mode": "throw", "read_overflow_mode_leaf": "throw",
		"timeout_overflow_mode": "throw", "timeout_overflow_mode_leaf": "throw", "group_by_overflow_mode": "throw",
		"set_overflow_mode": "throw", "distinct_overflow_mode": "throw", "transfer_overflow_mode": "throw",
		"distributed_ddl_output_mode": "throw", "distributed_ddl_task_timeout": defaultDDLSeconds,
	}}, settings...)
}

const defaultMaxQuerySize = 256 << 10

func (c *Client) send(ctx context.Context, format string, sqlBytes int, p payload, settings []Settings) (io.ReadCloser, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	merged := driver.Settings{}
	if sqlBytes >= defaultMaxQuerySize-1024 {
		merged["max_query_size"] = sqlBytes + 1024
	}
	for _, s := range settings {
		maps.Copy(merged, s)
	}
	explain := func(err error) error {
		err = c.explain(ctx, e.host, err)
		if fault.IsUnavailable(err) {
			c.doubted.Store(true)
		}
		return err
	}
	request := driver.Context(context.WithValue(ctx, payloadKey{}, p), driver.WithSettings(merged))
	output, err := e.conn.QueryFormat(request, format, carrier)
	if err != nil {
		return nil, explain(err)
	}
	return explainedReader{output, explain}, nil
}

type explainedReader struct {
	io.ReadCloser
	explain func(error) error
}

func (r explainedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, r.explain(err)
}

// drain reads to the end, since a statement can fail after the reply's status has been sent.
func drain(output io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, output)
	return errors.Join(err, output.Close())
}

func decode[T any](output io.ReadCloser, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	var rows []T
	for decoder := json.NewDecoder(output); ; {
		var row T
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return rows, output.Close()
		} else if err != nil {
			return nil, errors.Join(err, output.Close())
		}
		rows = append(rows, row)
	}
}
