package embedded

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"strings"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

// Attach gives a command the log in a directory: the log itself if it is free, and otherwise a
// connection to the process that has it, on which Own and Ensure give a *LockedError. Where there
// is no log it creates nothing, and gives one with no topics.
func Attach(dir string, options Options) (log.Log, error) {
	if _, err := os.Stat(filepath.Join(dir, indexName)); errors.Is(err, fs.ErrNotExist) {
		empty, err := Throwaway(options)
		if err != nil {
			return nil, err
		}
		return absent{empty, dir}, nil
	}
	return whileLocked(func() (log.Log, error) {
		l, err := openAndServe(dir, options)
		if err == nil {
			return l, nil
		}
		if errors.As(err, new(*LockedError)) {
			if client, unreachable := dial(dir); unreachable == nil {
				return remote{dir, client}, nil
			}
		}
		return nil, err
	})
}

// absent stands for a log that does not exist.
type absent struct {
	*Log
	dir string
}

func (a absent) Ensure(context.Context, ...log.Topic) error {
	return fault.Usagef("there is no embedded log in %s: check state_dir, or run the pipeline first", a.dir)
}

func dial(dir string) (client *rpc.Client, err error) {
	err = atSocket(dir, func(path string) error {
		conn, err := net.Dial("unix", path)
		if err == nil {
			client = rpc.NewClient(conn)
		}
		return err
	})
	return client, err
}

// remote is the log of another process.
type remote struct {
	dir    string
	client *rpc.Client
}

func (r remote) send(in request) *rpc.Call { return r.client.Go(service+".Call", in, &reply{}, nil) }

func (r remote) call(ctx context.Context, in request) (reply, error) {
	select {
	case call := <-r.send(in).Done:
		return r.outcome(call)
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

func (r remote) outcome(call *rpc.Call) (reply, error) {
	out := *call.Reply.(*reply)
	switch {
	case call.Error != nil:
		return out, r.lost(call.Error)
	case out.OutOfRange != nil:
		return out, out.OutOfRange
	case out.NoTopic:
		return out, noTopic(strings.TrimPrefix(out.Error, noTopic("").Error()))
	case out.Usage:
		return out, fault.Usagef("%s", out.Error)
	case out.Unavailable:
		return out, fault.Unavailablef("%s", out.Error)
	case out.Error != "":
		return out, errors.New(out.Error)
	}
	return out, nil
}

func (r remote) lost(err error) error {
	return fault.Unavailablef("the hivetail process that had %s has stopped answering (%w): run the command again", r.dir, err)
}

func (r remote) Ensure(context.Context, ...log.Topic) error { return &LockedError{Dir: r.dir} }

func (r remote) Own(context.Context, string, string, func(context.Context, log.Shard) error) error {
	return &LockedError{Dir: r.dir}
}

func (r remote) Put(ctx context.Context, record log.Record) error {
	_, err := r.call(ctx, request{Method: callPut, Topic: record.Topic, Shard: record.Shard, Record: entry{Record: record}.encode()})
	return err
}

func (r remote) Bounds(ctx context.Context, topic string, shard int) (log.Bounds, error) {
	out, err := r.call(ctx, request{Method: callBounds, Topic: topic, Shard: shard})
	return out.Bounds, err
}

func (r remote) Position(ctx context.Context, group, topic string, shard int) (log.Position, error) {
	out, err := r.call(ctx, request{Method: callPosition, Group: group, Topic: topic, Shard: shard})
	return out.Position, err
}

func (r remote) Limits(ctx context.Context, topic string) (log.Limits, error) {
	out, err := r.call(ctx, request{Method: callLimits, Topic: topic})
	return out.Limits, err
}

func (r remote) Active(ctx context.Context, group string) (bool, error) {
	out, err := r.call(ctx, request{Method: callActive, Group: group})
	return out.Active, err
}

func (r remote) Delete(ctx context.Context, topics, groups []string) error {
	_, err := r.call(ctx, request{Method: callDelete, Topics: topics, Groups: groups})
	return err
}

func (r remote) Close() error {
	if err := r.client.Close(); !errors.Is(err, rpc.ErrShutdown) {
		return err
	}
	return nil
}

// Read gives each reader a connection, whose end closes the reader on the other side.
func (r remote) Read(ctx context.Context, topic string, shard int, from int64) (log.Reader, error) {
	client, err := dial(r.dir)
	if err != nil {
		return nil, r.lost(err)
	}
	reader := &remoteReader{remote: remote{r.dir, client}, request: request{Method: callRead, Topic: topic, Shard: shard, Offset: from}}
	if _, err := reader.Next(ctx); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

type remoteReader struct {
	remote  remote
	request request
	pending *rpc.Call // it outlives a context that ends
}

func (r *remoteReader) Next(ctx context.Context) ([]log.Record, error) {
	if r.pending == nil {
		r.pending = r.remote.send(r.request)
	}
	select {
	case <-r.pending.Done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	out, err := r.remote.outcome(r.pending)
	if r.pending = nil; err != nil {
		return nil, err
	}
	records := make([]log.Record, len(out.Records))
	for i, encoded := range out.Records {
		e, err := decodeEntry(out.Offsets[i], encoded)
		if err != nil {
			return nil, err
		}
		e.Topic, e.Shard = r.request.Topic, r.request.Shard
		records[i] = e.Record
	}
	r.request.Offset = out.Offset
	return records, nil
}

func (r *remoteReader) Offset() int64 { return r.request.Offset }

func (r *remoteReader) Close() { _ = r.remote.Close() } // nothing is left to lose
