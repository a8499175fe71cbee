package record

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/pierrec/lz4/v4"
)

// Arrow wants LZ4 frames. The library's frame writer and reader copy every byte through buffers of
// their own, so the few bytes of framing are put around its blocks here.
const (
	// frameStart is the magic number, and a descriptor for independent 64 KiB blocks without checksums.
	frameStart  = "\x04\x22\x4d\x18\x60\x40\x82"
	blockBytes  = 64 << 10
	storedBlock = 1 << 31
	// probeBytes is the size of a frame's first block.
	probeBytes = 8 << 10
)

var compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}

func frameBound(size int) int {
	return len(frameStart) + size + (size/blockBytes+3)*4 + lz4.CompressBlockBound(blockBytes) - blockBytes
}

// compress writes plain as a frame into room, which has frameBound bytes. It gives up, with nil, as
// soon as the first block does not shrink to the given share of its size.
func compress(room, plain []byte, share float64) []byte {
	compressor := compressors.Get().(*lz4.Compressor)
	defer compressors.Put(compressor)
	end := copy(room, frameStart)
	for first := true; len(plain) > 0; first = false {
		block := plain[:min(len(plain), blockBytes)]
		if first {
			block = block[:min(len(block), probeBytes)]
		}
		plain = plain[len(block):]
		size, err := compressor.CompressBlock(block, room[end+4:])
		mark := uint32(size)
		if err != nil || size == 0 || float64(size) > share*float64(len(block)) {
			if first {
				return nil
			}
			size, mark = copy(room[end+4:], block), uint32(len(block))|storedBlock
		}
		binary.LittleEndian.PutUint32(room[end:], mark)
		end += 4 + size
	}
	return binary.LittleEndian.AppendUint32(room[:end], 0)
}

var errFrame = errors.New("a buffer is not an LZ4 frame of its declared size")

// decompress fills plain from a frame that compress wrote.
func decompress(plain, frame []byte) error {
	if len(frame) < len(frameStart) || string(frame[:len(frameStart)]) != frameStart {
		return errFrame
	}
	for frame = frame[len(frameStart):]; len(plain) > 0; {
		if len(frame) < 4 {
			return errFrame
		}
		mark := binary.LittleEndian.Uint32(frame)
		size := int(mark &^ storedBlock)
		if size == 0 || size > len(frame)-4 {
			return errFrame
		}
		block := frame[4 : 4+size]
		frame = frame[4+size:]
		if mark&storedBlock != 0 {
			plain = plain[copy(plain, block):]
			continue
		}
		n, err := lz4.UncompressBlock(block, plain)
		if err != nil {
			return errFrame
		}
		plain = plain[n:]
	}
	return nil
}
