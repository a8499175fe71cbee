package text

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"time"
	"unicode/utf8"

	"github.com/hivetail/hivetail/pkg/format"
	"github.com/hivetail/hivetail/pkg/hive"
)

// scalars reads primitive values as LazySimpleSerDe does.
type scalars struct {
	formats timestampFormats
	zone    *time.Location
	zones   *zoneCache
}

func newScalars(o format.Options) (scalars, error) {
	formats, err := parseTimestampFormats(o.Properties["timestamp.formats"])
	return scalars{formats, o.Zone, new(zoneCache)}, err
}

// converter returns nil for a string.
func (s scalars) converter(t hive.Type) converter {
	switch t.Kind {
	case hive.Boolean:
		return convertBoolean
	case hive.TinyInt:
		return integerConverter(1)
	case hive.SmallInt:
		return integerConverter(2)
	case hive.Int:
		return integerConverter(4)
	case hive.BigInt:
		return integerConverter(8)
	case hive.Float:
		return convertFloat
	case hive.Double:
		return convertDouble
	case hive.Decimal:
		return decimalConverter(t.Precision, t.Scale)
	case hive.Varchar, hive.Char:
		return lengthConverter(t.Length, t.Kind == hive.Char)
	case hive.Binary:
		return convertBinary
	case hive.Date:
		return convertDate
	case hive.Timestamp:
		return s.convertTimestamp
	case hive.TimestampLocalTZ:
		return s.convertInstant
	}
	return nil
}

// reconvert replaces buffer[start:] with what a converter makes of it.
func reconvert(convert converter, buffer []byte, start int) ([]byte, bool) {
	out, ok := convert(buffer, buffer[start:])
	if !ok {
		return buffer[:start], false
	}
	return append(out[:start], out[len(buffer):]...), true
}

func convertString(dst, text []byte) ([]byte, bool) { return appendValidUTF8(dst, text), true }

// lengthConverter cuts a string to length code points, and may pad it to as many.
func lengthConverter(length int, pad bool) converter {
	return func(dst, text []byte) ([]byte, bool) {
		at := len(dst)
		dst = appendValidUTF8(dst, text)
		if !pad && len(dst)-at <= length {
			return dst, true
		}
		for range length {
			if at == len(dst) {
				if !pad {
					break
				}
				dst = append(dst, ' ')
			}
			_, size := utf8.DecodeRune(dst[at:])
			at += size
		}
		return dst[:at], true
	}
}

func convertBoolean(dst, text []byte) ([]byte, bool) {
	const lowerCase = 0x20202020
	if len(text) < 4 {
		return dst, false
	}
	switch binary.BigEndian.Uint32(text) | lowerCase {
	case 't'<<24 | 'r'<<16 | 'u'<<8 | 'e':
		return append(dst, 1), len(text) == 4
	case 'f'<<24 | 'a'<<16 | 'l'<<8 | 's':
		return append(dst, 0), len(text) == 5 && text[4]|0x20 == 'e'
	}
	return dst, false
}

// convertBinary decodes what Java's strict decoder takes for Base64, and keeps other text as it is.
func convertBinary(dst, text []byte) ([]byte, bool) {
	encoding := base64.RawStdEncoding
	if bytes.HasSuffix(text, []byte("=")) {
		encoding = base64.StdEncoding
	}
	if decoded, err := encoding.AppendDecode(dst, text); err == nil {
		return decoded, true
	}
	return append(dst, text...), true
}

// trimJava trims as Java's String.trim does.
func trimJava(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
