package storage

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const (
	// packetBytes is large, since a DataNode wakes two threads for each packet, and still fits
	// the processor's cache.
	packetBytes = 512 << 10
	// mostUnacknowledged packets are under way at once.
	mostUnacknowledged = 16
	// chunkBytes have one CRC32C, as the library's handshake announces.
	chunkBytes    = 512
	checksumBytes = 4
	// headerBytes are two lengths and a PacketHeaderProto, whose fields have fixed sizes.
	headerBytes = 4 + 2 + 25
	headRoom    = headerBytes + packetBytes/chunkBytes*checksumBytes
	// heartbeatSeqno marks a packet that only keeps the DataNodes from hanging up.
	heartbeatSeqno = -1
)

// packet gathers data behind room for its header and checksums, so that one write sends it all.
type packet struct{ buffer []byte }

// add takes as much of data as fits, and says how much that was.
func (p *packet) add(data []byte) int {
	if p.buffer == nil {
		p.buffer = make([]byte, headRoom)
	}
	n := min(len(data), headRoom+packetBytes-len(p.buffer))
	p.buffer = append(p.buffer, data[:n]...)
	return n
}

func (p *packet) size() int  { return max(len(p.buffer)-headRoom, 0) }
func (p *packet) full() bool { return p.size() == packetBytes }

// seal empties the packet and returns what travels, which is valid until the next add.
func (p *packet) seal(offset, seqno int64, last bool) []byte {
	p.add(nil)
	data := p.buffer[headRoom:]
	sums := (len(data) + chunkBytes - 1) / chunkBytes * checksumBytes
	whole := p.buffer[headRoom-sums-headerBytes:]

	head := binary.BigEndian.AppendUint32(whole[:0], uint32(4+sums+len(data)))
	head = binary.BigEndian.AppendUint16(head, headerBytes-4-2)
	head = protowire.AppendFixed64(protowire.AppendTag(head, 1, protowire.Fixed64Type), uint64(offset))
	head = protowire.AppendFixed64(protowire.AppendTag(head, 2, protowire.Fixed64Type), uint64(seqno))
	head = protowire.AppendVarint(protowire.AppendTag(head, 3, protowire.VarintType), protowire.EncodeBool(last))
	head = protowire.AppendFixed32(protowire.AppendTag(head, 4, protowire.Fixed32Type), uint32(len(data)))
	table := crc32.MakeTable(crc32.Castagnoli)
	for chunk := range slices.Chunk(data, chunkBytes) {
		head = binary.BigEndian.AppendUint32(head, crc32.Checksum(chunk, table))
	}
	p.buffer = p.buffer[:headRoom]
	return whole
}

// pipeline is the connection to the first of a block's DataNodes, which passes packets on to the
// others and answers for them all.
type pipeline struct {
	conn               net.Conn
	replies            *bufio.Reader
	offset             int64 // in the block
	sent, acknowledged int64 // packets

	writing   sync.Mutex
	idle      time.Duration
	heartbeat *time.Timer
}

// newPipeline sends a heartbeat whenever nothing else has been sent for idle.
func newPipeline(conn net.Conn, idle time.Duration) *pipeline {
	p := &pipeline{conn: conn, replies: bufio.NewReader(conn), idle: idle}
	p.writing.Lock()
	defer p.writing.Unlock()
	p.heartbeat = time.AfterFunc(idle, func() {
		_ = p.write(new(packet).seal(0, heartbeatSeqno, false)) // the next packet meets the same failure
	})
	return p
}

func (p *pipeline) write(sealed []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.conn.Write(sealed); err != nil {
		return err
	}
	p.heartbeat.Reset(p.idle)
	return nil
}

// send empties a packet into the block. An empty one ends the block.
func (p *pipeline) send(packet *packet) error {
	size := packet.size()
	if err := p.write(packet.seal(p.offset, p.sent, size == 0)); err != nil {
		return err
	}
	p.offset, p.sent = p.offset+int64(size), p.sent+1
	return p.await(p.sent - mostUnacknowledged)
}

// finish sends what is left in the packet, ends the block, and waits for every reply.
func (p *pipeline) finish(rest *packet) error {
	if rest.size() > 0 {
		if err := p.send(rest); err != nil {
			return err
		}
	}
	if err := p.send(rest); err != nil {
		return err
	}
	p.heartbeat.Stop()
	return p.await(p.sent)
}

// await reads replies until so many packets have been acknowledged.
func (p *pipeline) await(packets int64) error {
	for p.acknowledged < packets {
		switch seqno, err := p.readReply(); {
		case err != nil:
			return err
		case seqno == p.acknowledged:
			p.acknowledged++
		case seqno != heartbeatSeqno:
			return fmt.Errorf("a DataNode acknowledged packet %d in place of %d", seqno, p.acknowledged)
		}
	}
	return nil
}

func (p *pipeline) readReply() (seqno int64, err error) {
	// The library keeps its messages' Go types to itself.
	kind, err := protoregistry.GlobalTypes.FindMessageByName("hadoop.hdfs.PipelineAckProto")
	if err != nil {
		return 0, err
	}
	reply, fields := kind.New(), kind.Descriptor().Fields()
	if err := protodelim.UnmarshalFrom(p.replies, reply.Interface()); err != nil {
		return 0, fmt.Errorf("no reply from a DataNode: %w", err)
	}
	statuses := reply.Get(fields.ByName("reply")).List()
	for i := range statuses.Len() {
		if status := statuses.Get(i).Enum(); status != 0 {
			return 0, fmt.Errorf("DataNode %d of a block's %d failed with status %d", i+1, statuses.Len(), status)
		}
	}
	return reply.Get(fields.ByName("seqno")).Int(), nil
}

func (p *pipeline) close() {
	_ = p.conn.Close() // the block is either acknowledged or given up
	p.heartbeat.Stop()
}
