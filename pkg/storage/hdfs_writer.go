package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// hdfsWriter keeps its client until Close, since the client holds the file's lease.
type hdfsWriter struct {
	ctx    context.Context
	fs     *hdfsFS
	name   string
	client *hdfsClient
	writer *hdfs.FileWriter
	blocks blockSender
	ended  error // why there can be no more writes
}

func (h *hdfsFS) Create(ctx context.Context, name string) (_ io.WriteCloser, err error) {
	w := &hdfsWriter{ctx: ctx, fs: h, name: name}
	w.client, err = h.pool.borrow(ctx, func(c *hdfsClient) (err error) {
		if w.writer, err = c.Create(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := c.MkdirAll(path.Dir(name), directoryMode); err != nil {
			return err
		}
		w.writer, err = c.Create(name)
		return err
	})
	if err != nil {
		return nil, explain(ctx, "create", h.URL(name), err)
	}
	w.blocks = blockSender{file: w.writer, patience: h.pool.patience}
	return w, nil
}

func (w *hdfsWriter) Write(p []byte) (written int, err error) {
	err = w.attempt(func() (err error) {
		switch {
		case len(p) == 0: // the library would start a block that can never be closed
		case isEncrypted(w.writer): // only the library has the key
			written, err = w.writer.Write(p)
		default:
			written, err = w.blocks.Write(p)
		}
		return err
	})
	return written, err
}

func (w *hdfsWriter) Close() error {
	if err := w.attempt(w.complete); err != nil {
		return err
	}
	w.fs.pool.giveBack(w.client)
	w.ended = fs.ErrClosed
	return nil
}

// complete asks until the NameNode has heard from the DataNodes about the last block.
func (w *hdfsWriter) complete() error {
	if err := w.blocks.endBlock(); err != nil {
		return err
	}
	deadline := time.Now().Add(w.fs.pool.patience)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := w.writer.Close(); !hdfs.IsErrReplicating(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-w.ctx.Done():
			return w.ctx.Err()
		}
	}
}

// attempt runs a step. After a failure the file is left unfinished, never closed as if whole.
func (w *hdfsWriter) attempt(step func() error) error {
	if w.ended != nil {
		return w.ended
	}
	if err := w.client.during(w.ctx, step); err != nil {
		w.ended = explain(w.ctx, "write", w.fs.URL(w.name), err)
		w.client.cut()
		w.blocks.hangUp()
		_ = w.writer.Abandon() // stops the library's goroutines; it cannot reach the NameNode any more
		w.client.discard()
	}
	return w.ended
}
