package codec

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"
)

var errChecksum = errors.New("the checksum is wrong")

// members reads gzip or zlib streams that follow one another, as `hadoop fs -getmerge` leaves them.
type members struct {
	*inflater
	readHeader func() error
	// trailer is what must follow a stream with this checksum and size.
	trailer func(sum, size uint32) []byte

	sum      hash.Hash32
	size     uint32
	inMember bool
}

func openGzip(r *bufio.Reader) (io.ReadCloser, error) {
	var header gzip.Reader
	m := &members{
		inflater:   &inflater{source: r},
		sum:        crc32.NewIEEE(),
		readHeader: func() error { return header.Reset(r) }, // which reads the header and no more
		trailer: func(sum, size uint32) []byte {
			return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, sum), size)
		},
	}
	return &steps{next: m.next}, nil
}

func openZlib(r *bufio.Reader) (io.ReadCloser, error) {
	m := &members{
		inflater: &inflater{source: r},
		sum:      adler32.New(),
		readHeader: func() error {
			const method, presetDictionary = 0x8f00, 0x20
			var header uint16
			err := binary.Read(r, binary.BigEndian, &header)
			if err == nil && (header&method != 8<<8 || header&presetDictionary != 0 || header%31 != 0) {
				return errors.New("it has no zlib header")
			}
			return err
		},
		trailer: func(sum, _ uint32) []byte { return binary.BigEndian.AppendUint32(nil, sum) },
	}
	return &steps{next: m.next}, nil
}

func (m *members) next() ([]byte, error) {
	if !m.inMember {
		if _, err := m.source.Peek(1); err != nil {
			return nil, err
		}
		m.reset()
		m.sum.Reset()
		m.inMember, m.size = true, 0
		return nil, notAtEnd(m.readHeader())
	}
	text, err := m.step()
	if errors.Is(err, io.EOF) {
		m.inMember = false
		return nil, m.checkTrailer()
	} else if err != nil {
		return nil, err
	}
	m.size += uint32(len(text))
	_, err = m.sum.Write(text)
	return text, err
}

func (m *members) checkTrailer() error {
	want := m.trailer(m.sum.Sum32(), m.size)
	got := make([]byte, len(want))
	if _, err := io.ReadFull(m.source, got); err != nil {
		return notAtEnd(err)
	}
	if string(got) != string(want) {
		return errChecksum
	}
	return nil
}
