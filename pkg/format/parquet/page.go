package parquet

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// dataPage is what is left of a page of values.
type dataPage struct {
	left       int // levels
	reps, defs runs[byte]
	encoding   parquet.Encoding
	values     []byte
}

func unsupported(e parquet.Encoding) error {
	return fmt.Errorf("its encoding %s is not supported for this type", e)
}

// splitPage finds a page's levels and values.
func splitPage(page *page, maxRep, maxDef byte) (p dataPage, err error) {
	fields := &page.header.values
	p = dataPage{left: page.count(), encoding: parquet.Encoding(fields[encodingV1]), values: page.data}
	p.reps.width, p.defs.width = bits.Len8(maxRep), bits.Len8(maxDef)
	if page.kind == dataPageV2 {
		p.encoding = parquet.Encoding(fields[encodingV2])
		p.reps.data, p.defs.data = page.levels[:fields[repBytesV2]], page.levels[fields[repBytesV2]:]
	} else if err = p.cutLevels(&p.reps, parquet.Encoding(fields[repEncodingV1])); err == nil {
		err = p.cutLevels(&p.defs, parquet.Encoding(fields[defEncodingV1]))
	}
	if p.encoding == parquet.Encodings.PlainDict {
		p.encoding = parquet.Encodings.RLEDict
	}
	return p, err
}

// cut takes n bytes from the start of the values.
func (p *dataPage) cut(n int) ([]byte, error) {
	if n > len(p.values) {
		return nil, endsEarly()
	}
	head := p.values[:n]
	p.values = p.values[n:]
	return head, nil
}

// cutSized takes bytes that follow their own length.
func (p *dataPage) cutSized() ([]byte, error) {
	size, err := p.cut(4)
	if err != nil {
		return nil, err
	}
	return p.cut(int(binary.LittleEndian.Uint32(size)))
}

func (p *dataPage) cutLevels(r *runs[byte], encoding parquet.Encoding) (err error) {
	switch {
	case r.width == 0:
		return nil
	case encoding == parquet.Encodings.RLE:
		r.data, err = p.cutSized()
		return err
	case encoding != parquet.Encodings.BitPacked:
		return unsupported(encoding)
	}
	// The first form of levels is one packed run with the bits in the other order.
	packed, err := p.cut((p.left*r.width + 7) / 8)
	if err != nil {
		return err
	}
	r.left, r.packed = p.left, make([]byte, len(packed))
	for bit := range p.left * r.width {
		mirrored := bit - bit%r.width + r.width - 1 - bit%r.width
		r.packed[mirrored/8] |= packed[bit/8] >> (7 - bit%8) & 1 << (mirrored % 8)
	}
	return nil
}

// indexes reads the values of a page that refers to a dictionary.
func (p *dataPage) indexes() (runs[int32], error) {
	if len(p.values) == 0 {
		return runs[int32]{}, nil // all are NULL
	}
	if p.values[0] > 32 {
		return runs[int32]{}, columnar.BadIndex()
	}
	return runs[int32]{width: int(p.values[0]), data: p.values[1:]}, nil
}
