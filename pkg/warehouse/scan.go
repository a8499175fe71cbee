package warehouse

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
	"github.com/hivetail/hivetail/pkg/ordered"
	"github.com/hivetail/hivetail/pkg/storage"
)

// Scan says what to read and what to do with it. Source order is the order of Partitions, then
// of the files' paths, then of the rows in a file.
type Scan struct {
	Partitions []hive.Partition
	Columns    []int // indexes in Table.AllColumns, in the order wanted
	Clean      format.LineRules
	// SkipUploads leaves out ._COPYING_ files, as a pipeline does. Hive reads them.
	SkipUploads bool

	Workers    int   // 0: one for each core
	Memory     int64 // what the scan itself may hold; 0: 256 MiB
	ChunkBytes int   // the rough size of a batch; 0: chosen from Memory

	// Work, if set, gets every batch, in any order, on one of the workers numbered from 0.
	Work func(worker int, b *Batch) error
	// InOrder, if set, gets every batch after Work, one at a time and in source order. Without it,
	// several files are read at once, which is faster for compressed text.
	InOrder func(b *Batch) error
	// Progress, if set, is told of the files' bytes, one call at a time.
	Progress func(done, total int64)
	// Report, if set, is filled in.
	Report *Report
}

// Batch is one or more rows of one file. Its columns are released after the last step; retain
// those that must live longer.
type Batch struct {
	format.Batch // its Columns and Unparsed follow Scan.Columns
	Partition    *hive.Partition
	File         storage.Entry
	Start        format.Position
	Seq          int64 // rises in source order, with gaps
	Result       any   // for Work to pass something to InOrder
}

// Report sums up a scan.
type Report struct {
	Files    int
	Rows     int64
	Unparsed []int64 // for each of Scan.Columns, the text that became NULL because it does not parse
	// LikelyDelimiter is set if the file SuspectFile seems to be split by that, not by the table's.
	LikelyDelimiter, SuspectFile string
}

// ErrEnough is what a step returns to end a scan early and without an error.
var ErrEnough = errors.New("enough rows")

// Scan reads rows as Hive's SELECT does. It stops at the first error.
func (t *Table) Scan(ctx context.Context, scan Scan) error {
	scan.Workers = cmp.Or(scan.Workers, runtime.GOMAXPROCS(0))
	scan.Memory = cmp.Or(scan.Memory, 256<<20)
	s := &scanner{Scan: scan, table: t, open: map[*scanFile]bool{}}
	for _, c := range scan.Columns {
		if c < len(t.Columns) && !slices.Contains(s.stored, c) {
			s.stored = append(s.stored, c)
		}
	}
	s.Report = cmp.Or(s.Report, &Report{})
	*s.Report = Report{Unparsed: make([]int64, len(scan.Columns))}

	files, err := s.listFiles(ctx)
	if err != nil {
		return err
	}
	defer s.closeAll()
	run := ordered.Map[piece, piece]
	if s.InOrder == nil {
		run = ordered.Unordered
	}
	err = run(ctx, s.Workers,
		func(ctx context.Context, emit func(piece) error) error { return s.cutAll(ctx, files, emit) },
		s.work, s.finish)
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

type scanner struct {
	Scan
	table       *Table
	stored      []int // the distinct columns that come from the files
	done, total int64

	mu   sync.Mutex
	open map[*scanFile]bool
}

// piece is a chunk on its way through the scan.
type piece struct {
	file  *scanFile
	chunk format.Chunk
	seq   int64
	batch *Batch
}

// memoryPerReader is allowed for the buffers of one open ORC or Parquet file.
const memoryPerReader = 64 << 20

// cutAll emits the chunks of all files. Small files are fetched ahead, several at once, since their
// cost is the wait for the file system.
func (s *scanner) cutAll(ctx context.Context, files []*scanFile, emit func(piece) error) error {
	// A chunk may read its file after this function has returned, so files are opened under ctx.
	cutters, running := errgroup.WithContext(ctx)
	cutters.SetLimit(1)
	if s.InOrder == nil {
		cutters.SetLimit(max(min(s.Workers, int(s.Memory/memoryPerReader)), 1))
	}
	err := ordered.Map(running, storage.Fetchers,
		ordered.Each(files),
		func(_ int, f *scanFile) (*scanFile, error) { return f, s.fetch(ctx, f) },
		func(f *scanFile) error {
			cutters.Go(func() error { return s.cut(ctx, running, f, emit) })
			return running.Err()
		})
	return cmp.Or(cutters.Wait(), err)
}

// chunkBytes is the size of the batches of files so stored. Text is fastest while a chunk stays in a
// core's cache. ORC and Parquet are decoded a column at a time, and a longer chunk keeps more of their
// dictionaries.
func (s *scanner) chunkBytes(stored hive.Storage) int {
	best := int64(4 << 20)
	if IsText(stored) {
		best = 1 << 20
	}
	// A chunk is held both raw and decoded, and a step may make as much again of it.
	underWay := int64(3*s.Workers + 2)
	return cmp.Or(s.ChunkBytes, int(min(max(s.Memory/underWay/8, 64<<10), best)))
}

func (s *scanner) work(worker int, p piece) (piece, error) {
	decoded, err := p.chunk.Decode()
	if err != nil {
		return p, err
	}
	p.chunk.Decode = nil
	s.release(p.file)
	p.batch = &Batch{Batch: s.arrange(decoded, p.file.partition), Partition: p.file.partition, File: p.file.entry, Start: p.chunk.Start, Seq: p.seq}
	if s.Work != nil && p.batch.Rows > 0 {
		err = s.Work(worker, p.batch)
	}
	if s.InOrder == nil {
		p.batch.Release() // at once, while the buffers are still in this core's cache
	}
	return p, err
}

// arrange puts the decoded columns and the partition's values in the order asked for.
func (s *scanner) arrange(decoded *format.Batch, p *hive.Partition) format.Batch {
	defer decoded.Release()
	b := *decoded
	b.Columns = make([]arrow.Array, len(s.Columns))
	if decoded.Unparsed != nil {
		b.Unparsed = make([]int64, len(s.Columns))
	}
	for i, c := range s.Columns {
		if key := c - len(s.table.Columns); key >= 0 {
			b.Columns[i] = hive.Constant(s.table.PartitionKeys[key].Type, p.Values[key], b.Rows)
			continue
		}
		from := slices.Index(s.stored, c)
		b.Columns[i] = decoded.Columns[from]
		b.Columns[i].Retain()
		if b.Unparsed != nil {
			b.Unparsed[i] = decoded.Unparsed[from]
		}
	}
	return b
}

func (s *scanner) finish(p piece) error {
	defer p.batch.Release()
	s.Report.Rows += int64(p.batch.Rows)
	for i, n := range p.batch.Unparsed {
		s.Report.Unparsed[i] += n
	}
	if p.batch.LikelyDelimiter != "" && s.Report.SuspectFile == "" {
		s.Report.LikelyDelimiter, s.Report.SuspectFile = p.batch.LikelyDelimiter, p.file.url()
	}
	if s.InOrder != nil && p.batch.Rows > 0 {
		if err := s.InOrder(p.batch); err != nil {
			return err
		}
	}
	if s.done += p.chunk.End.Offset - p.chunk.Start.Offset; s.Progress != nil {
		s.Progress(s.done, max(s.total, s.done))
	}
	return nil
}
