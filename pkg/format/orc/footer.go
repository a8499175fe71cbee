package orc

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/format/block"
	"github.com/hivetail/hivetail/pkg/format/columnar"
)

const (
	magic             = "ORC"
	defaultBlockBytes = 256 << 10
	maxBlockBytes     = 16 << 20
	prolepticCalendar = 2
)

// footer is what the end of a file says of it.
type footer struct {
	marked    bool // it ends in the magic, which Hive 0.11 could leave out
	codec     codec
	version   []int64
	stripes   []stripeInfo
	root      *fileType
	hybrid    bool    // the calendar
	encrypted []int64 // the IDs of such columns
}

type stripeInfo struct{ offset, indexBytes, dataBytes, footerBytes, rows int64 }

func readFooter(in format.Input) (*footer, error) {
	f := &footer{hybrid: true}
	offset, size, err := f.readPostscript(in)
	if err != nil {
		return nil, err
	}
	message, err := f.codec.readMetadata(in, offset, size)
	if err != nil {
		return nil, err
	}
	var types [][]byte
	var rows int64
	err = eachField(message, func(field field) error {
		switch field.number {
		case 3:
			var s stripeInfo
			err := varints(field.bytes, &s.offset, &s.indexBytes, &s.dataBytes, &s.footerBytes, &s.rows)
			if err != nil || s.footerBytes == 0 {
				return badMetadata()
			}
			f.stripes = append(f.stripes, s)
		case 4:
			if len(types) == maxTypes {
				return fmt.Errorf("it has more columns and fields than the limit of %d", maxTypes)
			}
			types = append(types, field.bytes)
		case 6:
			rows = field.value
		case 10:
			return f.parseEncryption(field.bytes)
		case 11:
			f.hybrid = field.value != prolepticCalendar
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Without the mark, the last bytes of a cut file can pass for a footer with nothing in it.
	if !f.marked && len(f.stripes) == 0 && offset != int64(len(magic)) {
		return nil, noFooter()
	}
	left := rows
	for _, s := range f.stripes {
		left = max(left-s.rows, -1)
	}
	if left != 0 {
		return nil, columnar.Damagedf("its stripes do not hold the %d rows that its footer counts", rows)
	}
	f.root, err = parseSchema(types)
	return f, err
}

// readPostscript returns the place of the footer.
func (f *footer) readPostscript(in format.Input) (offset, size int64, err error) {
	length := min(in.Size, 256)
	tail, err := columnar.ReadAt(in, in.Size-length, length)
	if err != nil {
		return 0, 0, err
	}
	tail, length = tail[:len(tail)-1], int64(tail[len(tail)-1])
	var compression, blockBytes int64
	named := false // every writer names its compression
	err = eachField(tail[max(int64(len(tail))-length, 0):], func(field field) (err error) {
		switch field.number {
		case 1:
			size = field.value
		case 2:
			compression, named = field.value, field.bytes == nil
		case 3:
			blockBytes = field.value
		case 4:
			f.version, err = appendRepeated(f.version, field)
		case 8000:
			f.marked = string(field.bytes) == magic
		}
		return err
	})
	if err != nil || !f.marked {
		if err := checkHeader(in); err != nil {
			return 0, 0, err
		}
	}
	if err != nil || size == 0 || !f.marked && !named {
		return 0, 0, noFooter()
	}
	if f.codec, err = newCodec(compression, cmp.Or(blockBytes, defaultBlockBytes)); err != nil && !f.marked {
		err = noFooter()
	}
	return in.Size - 1 - length - size, size, err
}

func noFooter() error { return columnar.Damagedf("it does not end in an ORC footer") }

func checkHeader(in format.Input) error {
	head, err := columnar.ReadAt(in, 0, min(in.Size, int64(len(magic))))
	if err == nil && string(head) != magic {
		return errors.New("it is not an ORC file; correct the table's format or move the file")
	}
	return err
}

func newCodec(compression, blockBytes int64) (codec, error) {
	const brotli = 6
	decoders := []block.Decoder{nil, block.Deflate, block.Snappy, block.LZO, block.LZ4, block.Zstd}
	switch {
	case compression == 0:
		return codec{blockBytes: plainBlockBytes}, nil
	case compression == brotli:
		return codec{}, errors.New("brotli compression is not supported in ORC; rewrite the file with zstd")
	case compression >= int64(len(decoders)):
		return codec{}, fmt.Errorf("compression number %d is unknown", compression)
	case blockBytes > maxBlockBytes:
		return codec{}, columnar.TooLarge("its compression block", maxBlockBytes)
	}
	return codec{decode: decoders[compression], blockBytes: int(blockBytes)}, nil
}

func (f *footer) parseEncryption(message []byte) error {
	const variants = 3
	return eachField(message, func(field field) error {
		if field.number != variants {
			return nil
		}
		var root int64
		err := varints(field.bytes, &root)
		f.encrypted = append(f.encrypted, root)
		return err
	})
}
