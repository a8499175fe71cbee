package embedded

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

const (
	socketName = "socket"
	// maxSocketPath is the shortest limit among the supported systems.
	maxSocketPath = 103
	// service carries the version of the calls, so that another release is refused.
	service = "LogV1"
)

// atSocket calls use with a name for the directory's socket that is short enough.
func atSocket(dir string, use func(path string) error) error {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	short, err := os.MkdirTemp("/tmp", "hivetail") // TMPDIR may be long too
	if err != nil {
		return err
	}
	link := filepath.Join(short, "log")
	if err = os.Symlink(dir, link); err == nil {
		err = use(filepath.Join(link, socketName))
	}
	return errors.Join(err, os.RemoveAll(short))
}

// serve answers the processes that attach, until stop is called.
func (l *Log) serve(dir string) (stop func(), err error) {
	path := filepath.Join(dir, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var listener net.Listener
	if err := atSocket(dir, func(path string) (err error) {
		listener, err = net.Listen("unix", path)
		return err
	}); err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { l.converse(ctx, conn) })
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		// A socket that is left over refuses connections, and goes at the next start.
		_, _ = listener.Close(), os.Remove(path)
		serving.Wait()
	}), nil
}

func (l *Log) converse(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s := &session{log: l, ctx: ctx}
	server := rpc.NewServer()
	if server.RegisterName(service, s) == nil {
		server.ServeConn(watchedConn{conn, cancel})
	}
	if s.reader != nil {
		s.reader.Close()
	}
}

// watchedConn ends the calls of a caller that has gone.
type watchedConn struct {
	net.Conn
	gone context.CancelFunc
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.gone()
	}
	return n, err
}

// method says which of the log's methods a request is for.
type method int

const (
	callBounds method = iota + 1
	callPosition
	callLimits
	callActive
	callDelete
	callPut
	callRead
)

// request and reply are aliases because net/rpc takes only exported or unnamed types. Records
// travel as entries, since gob would turn an empty value into a tombstone.
type (
	request = struct {
		Method         method
		Group, Topic   string
		Shard          int
		Offset         int64
		Record         []byte
		Topics, Groups []string
	}
	reply = struct {
		Bounds   log.Bounds
		Position log.Position
		Limits   log.Limits
		Active   bool
		Offset   int64
		Offsets  []int64
		Records  [][]byte

		Error                       string
		NoTopic, Usage, Unavailable bool
		OutOfRange                  *log.OutOfRangeError
	}
)

// session serves one connection, which has at most one reader.
type session struct {
	log *Log
	ctx context.Context

	mu     sync.Mutex
	reader log.Reader
}

// Call is the one method of the service.
func (s *session) Call(in request, out *reply) error {
	if err := s.do(in, out); err != nil {
		out.Error, out.NoTopic = err.Error(), errors.Is(err, log.ErrNoTopic)
		out.Usage, out.Unavailable = fault.IsUsage(err), fault.IsUnavailable(err)
		errors.As(err, &out.OutOfRange)
	}
	return nil
}

func (s *session) do(in request, out *reply) (err error) {
	switch in.Method {
	case callBounds:
		out.Bounds, err = s.log.Bounds(s.ctx, in.Topic, in.Shard)
	case callPosition:
		out.Position, err = s.log.Position(s.ctx, in.Group, in.Topic, in.Shard)
	case callLimits:
		out.Limits, err = s.log.Limits(s.ctx, in.Topic)
	case callActive:
		out.Active, err = s.log.Active(s.ctx, in.Group)
	case callDelete:
		err = s.log.Delete(s.ctx, in.Topics, in.Groups)
	case callPut:
		var e entry
		if e, err = decodeEntry(0, in.Record); err == nil {
			e.Topic, e.Shard = in.Topic, in.Shard
			err = s.log.Put(s.ctx, e.Record)
		}
	case callRead:
		err = s.read(in, out)
	default:
		err = errors.New("the running hivetail is another release: use the same one")
	}
	return err
}

// read opens the reader the first time, and moves it on after that.
func (s *session) read(in request, out *reply) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []log.Record
	if s.reader == nil {
		s.reader, err = s.log.Read(s.ctx, in.Topic, in.Shard, in.Offset)
	} else {
		records, err = s.reader.Next(s.ctx)
	}
	if err != nil {
		return err
	}
	for _, r := range records {
		out.Offsets, out.Records = append(out.Offsets, r.Offset), append(out.Records, entry{Record: r}.encode())
	}
	out.Offset = s.reader.Offset()
	return nil
}
