package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

const (
	// mostStreams is how many places in one file can be read in sequence without reconnecting.
	mostStreams = 4
	// longRead marks a stream as worth keeping where it is. After a shorter read, such as that of
	// a footer, moving it costs less than the NameNode calls for another.
	longRead = 256 << 10
)

// hdfsFile serves reads at any offset from a few streams. A read that continues an earlier one asks
// the DataNode for the rest of the block, so those that follow find their bytes already on the way.
// Any other read asks only for its own bytes.
type hdfsFile struct {
	extent
	ctx   context.Context
	fs    *hdfsFS
	entry Entry

	mu      sync.Mutex
	streams []*stream // nil once closed
	reads   int64
}

type stream struct {
	// These are guarded by the file's mutex, and count the reads that wait their turn.
	end      int64 // of the last read
	long     bool  // whether that was a long one
	lastUsed int64
	users    int

	turn   sync.Mutex
	client *hdfsClient // nil before the first read, and after a failure
	reader *hdfs.FileReader
	served int64 // the end of the last read that had its turn, or 0
}

func (h *hdfsFS) Open(ctx context.Context, file Entry) (File, error) {
	first := &stream{}
	reach, err := first.open(ctx, h.pool, file.Path, file.ID)
	if err != nil {
		return nil, explain(ctx, "open", h.URL(file.Path), err)
	}
	return &hdfsFile{extent: reach, ctx: ctx, fs: h, entry: file, streams: []*stream{first}}, nil
}

func (f *hdfsFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.readWithin(p, offset, func(p []byte, offset int64) (int, error) {
		n, err := f.readFull(p, offset)
		return n, explain(f.ctx, "read", f.fs.URL(f.entry.Path), err)
	})
}

func (f *hdfsFile) readFull(p []byte, offset int64) (int, error) {
	s, err := f.join(offset, len(p))
	if err != nil {
		return 0, err
	}
	defer f.leave(s)
	s.turn.Lock()
	defer s.turn.Unlock()

	// A second attempt asks the NameNode again: blocks move, their tokens expire, and a DataNode
	// hangs up on a reader that pauses.
	done := 0
	for retried := false; ; retried = true {
		if s.client == nil {
			if err := f.reopen(s); err != nil {
				return done, err
			}
		}
		n, err := s.read(f.ctx, p[done:], offset+int64(done))
		if done += n; err == nil || retried || f.ctx.Err() != nil {
			return done, err
		}
	}
}

// join picks the stream for a read: one that ends where the read starts or a little before, or
// else an idle one that is not worth keeping, or a new one, or the one used longest ago.
func (f *hdfsFile) join(offset int64, length int) (*stream, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams == nil {
		return nil, fs.ErrClosed
	}
	var next, spare *stream
	oldest := f.streams[0]
	for _, s := range f.streams {
		if s.end <= offset && offset-s.end < longRead && (next == nil || s.end > next.end) {
			next = s
		} else if s.users == 0 && !s.long {
			spare = s
		}
		if s.lastUsed < oldest.lastUsed {
			oldest = s
		}
	}
	switch {
	case next != nil:
	case spare != nil:
		next = spare
	case len(f.streams) < mostStreams:
		next = &stream{}
		f.streams = append(f.streams, next)
	default:
		next = oldest
	}
	f.reads++
	next.long = length >= longRead || next.long && next.end == offset
	next.end, next.lastUsed = offset+int64(length), f.reads
	next.users++
	return next, nil
}

func (f *hdfsFile) leave(s *stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s.users--
}

// reopen finds the file again, by its inode if it has been renamed since Open.
func (f *hdfsFile) reopen(s *stream) error {
	reach, err := s.open(f.ctx, f.fs.pool, f.entry.Path, f.entry.ID)
	if errors.Is(err, fs.ErrNotExist) {
		reach, err = s.open(f.ctx, f.fs.pool, fmt.Sprint("/.reserved/.inodes/", f.entry.ID), f.entry.ID)
	}
	if err == nil && reach.size < f.size {
		return errors.Join(whyShorter(reach), s.close(f.fs.pool))
	}
	return err
}

// whyShorter explains a file that no longer reaches as far as it did. Each DataNode counts only the
// bytes of an open block that it has acknowledged, so one may know of fewer than another.
func whyShorter(now extent) error {
	if now.growing {
		return errReplicaBehind
	}
	return errShrunk
}

func (f *hdfsFile) Close() error {
	f.mu.Lock()
	streams := f.streams
	f.streams = nil
	f.mu.Unlock()

	var err error
	for _, s := range streams {
		s.turn.Lock()
		err = errors.Join(err, s.close(f.fs.pool))
		s.turn.Unlock()
	}
	return err
}

func (s *stream) open(ctx context.Context, pool *pool, name string, id FileID) (reach extent, err error) {
	s.client, err = pool.borrow(ctx, func(c *hdfsClient) (err error) {
		s.reader, reach, err = c.open(name, id)
		return err
	})
	return reach, err
}

// read fills p. A failure closes the stream.
func (s *stream) read(ctx context.Context, p []byte, offset int64) (n int, err error) {
	err = s.client.during(ctx, func() (err error) {
		continues := s.served > 0 && s.served <= offset && offset-s.served < longRead
		if s.served = offset + int64(len(p)); continues {
			if err = s.skipTo(offset); err == nil {
				n, err = s.reader.ReadAt(p, offset)
			}
			return err
		}
		if err := s.hangUp(); err != nil {
			return err
		}
		defer endBlockAt(s.reader, s.served)()
		if n, err = s.reader.ReadAt(p, offset); err != nil {
			return err
		}
		return s.hangUp()
	})
	if err == nil {
		return n, nil
	}
	s.client.discard()
	s.client = nil
	switch {
	case err.Error() == "invalid checksum":
		err = errCorrupt
	case errors.Is(err, io.EOF):
		err = errors.New("a DataNode hung up")
	}
	return n, err
}

// skipTo keeps the library from skipping within its DataNode connection. It mistakes an offset in
// the file for one in the block there, and then returns the wrong bytes without an error.
func (s *stream) skipTo(offset int64) error {
	at, err := s.reader.Seek(0, io.SeekCurrent)
	if err == nil && at > 0 { // at 0 it has no connection
		_, err = io.CopyN(io.Discard, s.reader, offset-at)
	}
	return err
}

// hangUp drops the DataNode connection, if there is one.
func (s *stream) hangUp() error {
	_, err := s.reader.Seek(0, io.SeekStart)
	return err
}

func (s *stream) close(pool *pool) error {
	if s.client == nil {
		return nil
	}
	err := s.reader.Close()
	pool.giveBack(s.client)
	s.client = nil
	return err
}
