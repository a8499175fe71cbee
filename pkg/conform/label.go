package conform

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/chtype"
	"github.com/hivetail/hivetail/pkg/hive"
)

// setFixedString pads shorter text with zero bytes, which ClickHouse ignores when it compares.
func (f *filler) setFixedString() {
	f.out = &arrow.FixedSizeBinaryType{ByteWidth: f.to.Length}
	f.open = func(in arrow.ArrayData) cell {
		spell := speller(f.from, in)
		return func(row int, slot []byte) verdict {
			text := spell(row)
			if len(text) > len(slot) && f.from.Kind == hive.Char {
				text = bytes.TrimRight(text, " ")
			}
			kept := min(len(text), len(slot))
			if f.from.Kind != hive.Binary {
				kept = cutAt(text, len(slot))
			}
			setZero(slot, text[:kept])
			return exactIf(kept == len(text))
		}
	}
}

// cutAt is the length of the longest run of whole characters that starts text and fits limit.
func cutAt(text []byte, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for end := limit; end >= 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return limit
}

// setEnum matches text to the members' names, and integers to their numbers.
func (f *filler) setEnum() {
	f.out = exactType(f.to)
	byName, numbers := map[string]int64{}, map[int64]bool{}
	for _, m := range f.to.Members {
		byName[m.Name], numbers[int64(m.Value)] = int64(m.Value), true
	}
	f.zero = make([]byte, f.to.Bits/8)
	putInteger(f.zero, int64(slices.MinFunc(f.to.Members, func(a, b chtype.Member) int { return a.Value - b.Value }).Value))
	switch {
	case isInteger(f.from):
		f.open = func(in arrow.ArrayData) cell {
			value := integers(f.from, in)
			return func(row int, slot []byte) verdict {
				putInteger(slot, value(row))
				return validIf(numbers[value(row)])
			}
		}
	case isText(f.from) || f.from.Kind == hive.Boolean:
		f.open = func(in arrow.ArrayData) cell {
			spell := speller(f.from, in)
			return func(row int, slot []byte) verdict {
				name := spell(row)
				if f.from.Kind == hive.Char {
					name = bytes.TrimRight(name, " ")
				}
				number, known := byName[string(name)]
				if !known && isBlank(trim(name)) {
					return blank
				}
				putInteger(slot, number)
				return validIf(known)
			}
		}
	}
}

// setIdentifier fills a UUID or an IP address from its text.
func (f *filler) setIdentifier() {
	if !isText(f.from) {
		return
	}
	parse := parseAddress
	f.out = &arrow.FixedSizeBinaryType{ByteWidth: 16}
	switch f.to.Kind {
	case chtype.IPv4:
		f.out = arrow.PrimitiveTypes.Uint32
	case chtype.UUID:
		// The order in which ClickHouse takes a UUID's bytes depends on its version.
		parse, f.spell = parseUUID, spellGroups('-', 4, 2, 2, 2, 6)
	case chtype.IPv6:
		// Under LowCardinality it takes only text, and elsewhere it takes 16 characters for bytes.
		f.spell = spellGroups(':', 2, 2, 2, 2, 2, 2, 2, 2)
	}
	f.parsing(func() parser { return parse })
}

// spellGroups writes groups of so many bytes in hexadecimal.
func spellGroups(separator byte, sizes ...int) func(to, slot []byte) []byte {
	return func(to, slot []byte) []byte {
		for _, size := range sizes {
			to, slot = append(hex.AppendEncode(to, slot[:size]), separator), slot[size:]
		}
		return to[:len(to)-1]
	}
}

func parseAddress(text, slot []byte) verdict {
	address, err := netip.ParseAddr(view(text))
	if err != nil || address.Zone() != "" {
		return invalid
	}
	wide := address.As16()
	if len(slot) == len(wide) {
		copy(slot, wide[:])
		return fits
	}
	binary.LittleEndian.PutUint32(slot, binary.BigEndian.Uint32(wide[12:]))
	return validIf(address.Unmap().Is4())
}

// parseUUID takes 32 hexadecimal digits, with all four hyphens or none.
func parseUUID(text, slot []byte) verdict {
	var plain [32]byte
	if len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		text = append(append(append(append(append(plain[:0], text[:8]...), text[9:13]...), text[14:18]...), text[19:23]...), text[24:]...)
	}
	if len(text) != len(plain) {
		return invalid
	}
	_, err := hex.Decode(slot, text)
	return validIf(err == nil)
}

func validIf(valid bool) verdict {
	if valid {
		return fits
	}
	return invalid
}
