package storage

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"sort"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

var errAwaitingRecovery = errors.New("its last block awaits recovery after a DataNode restart, by its writer or by hdfs debug recoverLease")

// open returns a reader that knows every block of the file with that ID, found under name.
func (c *hdfsClient) open(name string, id FileID) (*hdfs.FileReader, extent, error) {
	reader, err := c.Open(name)
	if err != nil {
		return nil, extent{}, err
	}
	if err := checkReadable(statusOf(reader.Stat()), id); err != nil {
		return nil, extent{}, err
	}
	listed := reader.Stat().Size()
	reach, err := locateBlocks(reader)
	if err != nil {
		return nil, extent{}, err
	}
	if strings.Contains(name, "/.snapshot/") { // it shares its last block with later appends
		reach.size = min(reach.size, listed)
	}
	// The blocks were asked for by name, and their list does not say whose they are.
	if now, err := c.stat(name); err != nil {
		return nil, extent{}, err
	} else if now.ID != id {
		return nil, extent{}, errReplaced
	}
	return reader, reach, nil
}

func checkReadable(status *hdfs.FileStatus, id FileID) error {
	switch {
	case FileID(status.GetFileId()) != id:
		return errReplaced
	case status.GetFileType().String() != "IS_FILE":
		return errNotAFile
	case status.GetEcPolicy() != nil:
		return fmt.Errorf("%w: the file is erasure-coded (%s); copy it to a directory that uses replication",
			errors.ErrUnsupported, status.GetEcPolicy().GetName())
	}
	return nil
}

// locateBlocks makes the reader fetch its blocks, and returns how far they reach.
//
// The library asks only for blocks within the length that it saw a moment before. That misses the
// last block of an open file, and the tail of one closed in between. So the length is raised for
// the question, and then set from the answer, which also says whether the file is open.
func locateBlocks(reader *hdfs.FileReader) (extent, error) {
	status := statusOf(reader.Stat())
	listed := status.GetLength()
	status.Length = new(uint64(math.MaxInt64))
	_, err := reader.Read(nil)

	remote, _ := errors.AsType[javaError](err)
	if remote != nil && exceptionName(remote) == "ReplicaNotFoundException" && listed%status.GetBlocksize() == 0 {
		// The writer has been given a new block, and has not begun it.
		if status.Length = &listed; listed == 0 {
			return extent{growing: true}, nil
		}
		_, err = reader.Read(nil)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return extent{}, err
	}
	reach, err := extentOf(reader)
	status.Length = new(uint64(reach.size))
	return reach, err
}

// endBlockAt makes the reader take a block to end at that offset in the file, until restore is
// called. The library always asks a DataNode for the rest of a block.
func endBlockAt(reader *hdfs.FileReader, end int64) (restore func()) {
	blocks := reflect.ValueOf(reader).Elem().FieldByName("blocks")
	start := func(i int) uint64 { return blocks.Index(i).Elem().FieldByName("Offset").Elem().Uint() }
	last := sort.Search(blocks.Len(), func(i int) bool { return start(i) >= uint64(end) }) - 1
	if last < 0 {
		return func() {}
	}
	length := (*uint64)(blocks.Index(last).Elem().FieldByName("B").Elem().FieldByName("NumBytes").UnsafePointer())
	whole := *length
	*length = min(whole, uint64(end)-start(last))
	return func() { *length = whole }
}

// extentOf reads the NameNode's answer out of fields that the library keeps to itself.
func extentOf(reader *hdfs.FileReader) (extent, error) {
	fields := reflect.ValueOf(reader).Elem()
	reach := extent{growing: fields.FieldByName("underConstruction").Bool()}
	if blocks := fields.FieldByName("blocks"); blocks.Len() > 0 {
		last := blocks.Index(blocks.Len() - 1).Elem()
		length := int64(last.FieldByName("B").Elem().FieldByName("NumBytes").Elem().Uint())
		if length < 0 {
			return extent{}, errAwaitingRecovery
		}
		reach.size = int64(last.FieldByName("Offset").Elem().Uint()) + length
	}
	return reach, nil
}
