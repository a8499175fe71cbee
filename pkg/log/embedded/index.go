package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hivetail/hivetail/pkg/stored"
)

// version is that of the whole directory.
const version = 1

const indexName = "index"

// The first byte of an index key says what follows, and what the value is.
const (
	versionKind  = 'v' // nothing: a stored value with no content
	topicKind    = 't' // name: a stored topicSpec
	extentKind   = 'e' // shard: a stored extent
	positionKind = 'p' // shard, group: a stored log.Position
	recordKind   = 'r' // shard, offset: an entry
	latestKind   = 'k' // shard, record key: the offset of that key's last record
	garbageKind  = 'g' // shard, offset, offset: nothing; the first record makes the second needless
	valueKind    = 'f' // segment, place: nothing; the segment holds a live value there
)

// key is a kind and big-endian numbers.
func key(kind byte, numbers ...int64) []byte {
	k := append(make([]byte, 0, 1+8*len(numbers)), kind)
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, uint64(n))
	}
	return k
}

// keyNumber is the i-th number of a key.
func keyNumber(k []byte, i int) int64 { return int64(binary.BigEndian.Uint64(k[1+8*i:])) }

type index struct {
	db   *pebble.DB
	lock io.Closer
}

func openIndex(disk vfs.FS, dir string, logger pebbleLogger) (*index, error) {
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := disk.Lock(filepath.Join(dir, "LOCK"))
	if errors.As(err, new(*fs.PathError)) {
		return nil, err
	} else if err != nil {
		return nil, &LockedError{Dir: dir}
	}
	db, err := pebble.Open(filepath.Join(dir, indexName), &pebble.Options{
		FS: disk, Logger: logger, FormatMajorVersion: pebble.FormatVirtualSSTables,
	})
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	x := &index{db: db, lock: lock}
	if err := x.checkVersion(); err != nil {
		return nil, errors.Join(err, x.close())
	}
	return x, nil
}

func (x *index) checkVersion() error {
	found, err := get(x.db, key(versionKind))
	if err != nil {
		return err
	}
	if found != nil {
		return stored.Decode(version, found, &struct{}{})
	}
	c := x.change()
	c.store(key(versionKind), struct{}{})
	return c.apply(pebble.Sync)
}

func (x *index) close() error { return errors.Join(x.db.Close(), x.lock.Close()) }

// get gives nil for a missing key.
func get(r pebble.Reader, k []byte) ([]byte, error) {
	value, closer, err := r.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value = slices.Clone(value)
	return value, closer.Close()
}

// errEnough ends a scan early, without failing it.
var errEnough = errors.New("enough")

// scan visits the keys in [from, to). Their bytes are valid only during the visit.
func (x *index) scan(from, to []byte, visit func(k, value []byte) error) error {
	iter, err := x.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for ok := iter.First(); ok; ok = iter.Next() {
		if err = visit(iter.Key(), iter.Value()); err != nil {
			break
		}
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return errors.Join(err, iter.Close())
}

func (x *index) scanKind(kind byte, visit func(k, value []byte) error) error {
	return x.scan(key(kind), key(kind+1), visit)
}

// entries visits a shard's records with offsets in [from, to).
func (x *index) entries(s *shard, from, to int64, visit func(entry) error) error {
	if from >= to {
		return nil
	}
	return x.scan(key(recordKind, s.id, from), key(recordKind, s.id, to), func(k, value []byte) error {
		e, err := decodeEntry(keyNumber(k, 1), value)
		if err != nil {
			return err
		}
		return visit(e)
	})
}

// change is an atomic change to the index. It remembers its first error.
type change struct {
	batch *pebble.Batch
	err   error
}

func (x *index) change() *change { return &change{batch: x.db.NewIndexedBatch()} }

func (c *change) set(k, value []byte)       { c.fail(c.batch.Set(k, value, nil)) }
func (c *change) store(k []byte, value any) { c.set(k, stored.Encode(version, value)) }
func (c *change) delete(k []byte)           { c.fail(c.batch.Delete(k, nil)) }

func (c *change) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *change) apply(sync *pebble.WriteOptions) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case fatalError:
			err = p
		default:
			panic(p)
		}
	}()
	if c.err == nil {
		c.err = c.batch.Commit(sync)
	}
	return errors.Join(c.err, c.batch.Close())
}

// fatalError is a failed write, after which Pebble must not be written again.
type fatalError struct{ error }

// pebbleLogger keeps Pebble from ending the process when a commit fails.
type pebbleLogger struct {
	logger *slog.Logger
	dir    string
	abort  func(error)
}

func (pebbleLogger) Infof(string, ...any) {}

func (p pebbleLogger) Errorf(format string, args ...any) {
	p.logger.Error("embedded log", "error", fmt.Sprintf(format, args...))
}

func (p pebbleLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if p.abort != nil {
		p.abort(fmt.Errorf("cannot write the log in %s (make room there, and start hivetail again): %w", p.dir, err))
	}
	panic(fatalError{err})
}
