package orc

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/format/columnar"
)

// texts reads strings and binary values, which a stripe stores either directly or by dictionary.
type texts struct {
	typ       arrow.DataType
	shareable bool // the dictionary may be passed on
	data      textStream
	lengths   integerRuns

	encoded    bool
	entries    int64
	indexes    integerRuns
	dictionary *columnar.Dictionary // nil until first used
}

func (v *texts) start(c *stripeColumn) error {
	v.encoded, v.entries, v.dictionary = c.encoding&usesDictionary != 0, c.entries, nil
	c.openIntegers(&v.lengths, lengthStream, false)
	if v.encoded {
		v.data.open(c, dictionaryStream)
		c.openIntegers(&v.indexes, dataStream, false)
	} else {
		v.data.open(c, dataStream)
	}
	return nil
}

func (v *texts) fit(n, bytes int) (int, error) {
	if !v.encoded {
		lengths, err := v.lengths.peek(n)
		fitting, _ := fitLengths(lengths, bytes)
		return fitting, err
	}
	if err := v.loadDictionary(); err != nil || n*v.dictionary.Longest <= bytes {
		return n, err
	}
	indexes, err := v.indexes.peek(n)
	for i, index := range indexes {
		if uint64(index) >= uint64(v.entries) {
			return 0, columnar.BadIndex()
		}
		if bytes -= v.dictionary.EntryLen(int(index)); bytes < 0 {
			return i, nil
		}
	}
	return n, err
}

// fitLengths says how many of lengths add up to limit or less, and to how much.
func fitLengths(lengths []int64, limit int) (n, total int) {
	var sum, all int64
	rest := lengths
	for ; len(rest) >= 4; rest = rest[4:] {
		sum += rest[0] + rest[1] + rest[2] + rest[3]
		all |= rest[0] | rest[1] | rest[2] | rest[3]
	}
	for _, length := range rest {
		sum, all = sum+length, all|length
	}
	if all>>32 == 0 && sum <= int64(limit) {
		return len(lengths), int(sum)
	}
	for i, length := range lengths {
		if uint64(length) > uint64(limit-total) {
			return i, total
		}
		total += int(length)
	}
	return len(lengths), total
}

// sumLengths writes the running total of lengths to ends. It answers false if that passes limit.
func sumLengths(ends []int32, lengths []int64, limit int) (total int, ok bool) {
	var sum, all int64
	ends = ends[:len(lengths)]
	for i, length := range lengths {
		sum, all = sum+length, all|length
		ends[i] = int32(sum)
	}
	return int(sum), all>>32 == 0 && sum <= int64(limit)
}

func (v *texts) read(m columnar.Mask) (arrow.Array, error) {
	if v.encoded {
		return v.readEncoded(m)
	}
	lengths, err := v.lengths.next(m.Valid)
	if err != nil {
		return nil, err
	}
	offsets := columnar.NewOffsets(m)
	size, ok := sumLengths(offsets.Ends, lengths, columnar.MaxRowBytes)
	if !ok {
		return nil, columnar.TooLarge("a row", columnar.MaxRowBytes)
	}
	data, err := v.data.take(size)
	if err != nil {
		return nil, err
	}
	return offsets.Text(v.typ, data), nil
}

func (v *texts) readEncoded(m columnar.Mask) (arrow.Array, error) {
	if err := v.loadDictionary(); err != nil {
		return nil, err
	}
	indexes, err := v.indexes.next(m.Valid)
	if err != nil {
		return nil, err
	}
	out := columnar.NewValues[int32](m.Len)
	slots, last, outside := out.Slots[:len(indexes)], v.entries-1, int64(0)
	for i, index := range indexes {
		slots[i] = int32(index)
		outside |= index | (last - index)
	}
	if outside < 0 {
		return nil, columnar.BadIndex()
	}
	return v.dictionary.Array(v.typ, m, out, v.shareable)
}

func (v *texts) loadDictionary() error {
	const step = 1 << 12 // entries; memory follows what the stream really holds
	if v.dictionary != nil {
		return nil
	}
	if v.entries > columnar.MaxDictionaryBytes/int64(arrow.Int32SizeBytes) {
		return columnar.TooLarge("a dictionary", columnar.MaxDictionaryBytes)
	}
	var offsets queue[int32]
	offsets.extend(1)[0] = 0
	size := 0
	for left := int(v.entries); left > 0; left -= step {
		lengths, err := v.lengths.next(min(left, step))
		if err != nil {
			return err
		}
		ends := offsets.extend(len(lengths))
		added, ok := sumLengths(ends, lengths, columnar.MaxDictionaryBytes-size)
		if !ok {
			return columnar.TooLarge("a dictionary", columnar.MaxDictionaryBytes)
		}
		for i := range ends {
			ends[i] += int32(size)
		}
		if size += added; added == 0 && len(lengths) == step {
			return columnar.Damagedf("a dictionary repeats the empty string")
		}
	}
	// The buffer is never released, since chunks may come to share it.
	data, err := v.data.take(size)
	if err != nil {
		return err
	}
	v.dictionary = columnar.NewDictionary(data.Bytes(), offsets.items)
	return nil
}
