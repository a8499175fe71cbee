package storage

import (
	"context"
	"io"
	"net"
	"reflect"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/colinmarc/hdfs/v2"
)

// startNewBlock tells the NameNode the length of the file's current block, if it has one, and asks
// for the next. It does not connect to a DataNode.
//
//go:linkname startNewBlock github.com/colinmarc/hdfs/v2.(*FileWriter).startNewBlock
func startNewBlock(*hdfs.FileWriter) error

// blockSender carries a file's bytes to the DataNodes, and leaves the NameNode and the handshakes to
// the library. The library's own packets are small, and it copies each into new memory.
type blockSender struct {
	file     *hdfs.FileWriter
	patience time.Duration

	block    reflect.Value // the library's BlockWriter, which never connects
	room     int64         // in that block; 0 between blocks
	pipeline *pipeline     // nil between blocks
	packet   packet
}

func isEncrypted(file *hdfs.FileWriter) bool {
	return !reflect.ValueOf(file).Elem().FieldByName("enc").IsNil()
}

func (s *blockSender) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if s.pipeline == nil {
			if err := s.startBlock(); err != nil {
				return written, err
			}
		}
		n := s.packet.add(p[written:][:min(int64(len(p)-written), s.room)])
		written, s.room = written+n, s.room-int64(n)
		if s.room == 0 {
			err = s.endBlock()
		} else if s.packet.full() {
			err = s.pipeline.send(&s.packet)
		}
	}
	return written, err
}

func (s *blockSender) startBlock() error {
	if err := startNewBlock(s.file); err != nil {
		return err
	}
	private := reflect.ValueOf(s.file).Elem().FieldByName("blockWriter")
	s.block = reflect.NewAt(private.Type().Elem(), private.UnsafePointer()).Elem()
	conn, err := handshake(s.block)
	if err != nil {
		return err
	}
	s.pipeline, s.room = newPipeline(conn, s.patience), s.block.FieldByName("BlockSize").Int()
	return nil
}

// endBlock returns once every DataNode has the whole block.
func (s *blockSender) endBlock() error {
	if s.pipeline == nil {
		return nil
	}
	defer s.hangUp()
	if err := s.pipeline.finish(&s.packet); err != nil {
		return err
	}
	s.block.FieldByName("Offset").SetInt(s.pipeline.offset)
	return nil
}

func (s *blockSender) hangUp() {
	if s.pipeline != nil {
		s.pipeline.close()
		s.pipeline = nil
	}
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// handshake has a copy of the library's BlockWriter set up the DataNodes, with whatever protection
// the cluster asks for, and then takes its connection away.
func handshake(block reflect.Value) (net.Conn, error) {
	twin := reflect.New(block.Type())
	twin.Elem().Set(block)
	dial := block.FieldByName("DialFunc").Interface().(dialFunc)
	var conn net.Conn
	twin.Elem().FieldByName("DialFunc").Set(reflect.ValueOf(func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		conn, err = dial(ctx, network, address)
		return lentConn{conn}, err
	}))
	writer := twin.Interface().(interface {
		io.Writer
		Abort()
	})
	defer writer.Abort()
	_, err := writer.Write(nil)
	return conn, err // after a failure the client is discarded, with all its sockets
}

// lentConn stays open when its borrower closes it.
type lentConn struct{ net.Conn }

func (lentConn) Close() error { return nil }
