package embedded

import (
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const segmentName = "%016x.seg"

// A segment is removed whole, and a compacted topic's values die in any order, so its segments are small.
const (
	segmentBytes          = 32 << 20
	compactedSegmentBytes = 2 << 20
)

// segments is the directory of segment files. A segment is values end to end; the index has
// their places and checksums.
type segments struct {
	disk vfs.FS
	dir  string

	mu   sync.Mutex
	last int64
	uses map[int64]int // by segment: its live values, plus one while it is open for writing
}

// openSegments removes the segments that hold no committed value.
func openSegments(disk vfs.FS, dir string, x *index) (*segments, error) {
	all := &segments{disk: disk, dir: dir, uses: map[int64]int{}}
	err := x.scanKind(valueKind, func(k, _ []byte) error {
		all.last = keyNumber(k, 0)
		all.uses[all.last]++
		return nil
	})
	if err = errors.Join(err, disk.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	names, err := disk.List(dir)
	for _, name := range names {
		var id int64
		if _, notOurs := fmt.Sscanf(name, segmentName, &id); notOurs == nil && all.uses[id] == 0 {
			err = errors.Join(err, disk.Remove(all.path(id)))
		}
	}
	// Any directory above may be new, and a power cut would take the whole log with it.
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if all.syncDir(filepath.Dir(dir)) != nil {
			break // one that cannot be synced was not made by this process
		}
	}
	return all, err
}

func (all *segments) path(id int64) string {
	return filepath.Join(all.dir, fmt.Sprintf(segmentName, id))
}

func (all *segments) syncDir(dir string) error {
	d, err := all.disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (all *segments) create() (*segment, error) {
	all.mu.Lock()
	all.last++
	id := all.last
	all.mu.Unlock()
	file, err := all.disk.Create(all.path(id), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	all.hold(id)
	return &segment{all: all, id: id, file: file, writers: 1}, nil
}

func (all *segments) hold(id int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.uses[id]++
}

func (all *segments) release(id int64) {
	all.mu.Lock()
	all.uses[id]--
	unused := all.uses[id] == 0
	if unused {
		delete(all.uses, id)
	}
	all.mu.Unlock()
	if unused {
		_ = all.disk.Remove(all.path(id)) // what is left over goes at the next start
	}
}

func checksum(value []byte) int64 {
	return int64(crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
}

func (all *segments) read(at location) ([]byte, error) {
	file, err := all.disk.Open(all.path(at.segment))
	if err != nil {
		return nil, fmt.Errorf("the embedded log is damaged: %w", err)
	}
	value := make([]byte, at.length)
	if _, err = file.ReadAt(value, at.place); err == nil && checksum(value) != at.checksum {
		err = errors.New("wrong checksum")
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("the embedded log is damaged at byte %d of %s: %w", at.place, all.path(at.segment), err)
	}
	return value, nil
}

// segment is a file that is open for writing.
type segment struct {
	all  *segments
	id   int64
	file vfs.File

	mu      sync.Mutex
	size    int64
	synced  int64
	writers int   // the tail, and each value that awaits its commit
	failure error // a sync that failed may succeed the second time with the data lost
}

// write adds a value, for which the caller must call done.
func (s *segment) write(value []byte) (location, error) {
	at := location{segment: s.id, length: int64(len(value)), checksum: checksum(value)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return at, s.failure
	}
	if _, err := s.file.WriteAt(value, s.size); err != nil { // a vfs.File's Write may change the value
		return at, err
	}
	at.place = s.size
	s.size += at.length
	s.writers++
	return at, nil
}

func (s *segment) sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && s.synced < s.size {
		if s.failure = s.file.SyncData(); s.failure == nil && s.synced == 0 {
			s.failure = s.all.syncDir(s.all.dir)
		}
		s.synced = s.size
	}
	return s.failure
}

func (s *segment) done() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writers--; s.writers == 0 {
		_ = s.file.Close() // every value that matters has been synced
		s.all.release(s.id)
	}
}

// tail is the segment to which a shard's values go.
type tail struct {
	mu      sync.Mutex
	segment *segment
}

func (t *tail) write(all *segments, value []byte, limit int64) (*segment, location, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.segment == nil {
		var err error
		if t.segment, err = all.create(); err != nil {
			return nil, location{}, err
		}
	}
	s := t.segment
	at, err := s.write(value)
	if err != nil || at.place+at.length >= limit {
		s.done()
		t.segment = nil
	}
	return s, at, err
}

func (t *tail) retire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.segment != nil {
		t.segment.done()
		t.segment = nil
	}
}
