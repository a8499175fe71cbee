package tally

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// wordList is keyList for one column of words, where a key takes eight bytes and no entry.
type wordList struct {
	slots   []wordCount // a hash table; a count of 0 marks a free slot
	indexed int
	pushed  []uint64 // each counts once
}

type wordCount struct {
	word  uint64
	count int64
}

func wordHome(word uint64, slots int) int {
	return int((word^word>>32)*0x9e3779b97f4a7c15>>40) & (slots - 1)
}

// add counts the words, and returns how many were new. Once limit words can be found again, further
// ones are only pushed.
func (l *wordList) add(words []uint64, limit int) (fresh int) {
	if len(l.slots) == 0 {
		l.slots = make([]wordCount, 1024)
	}
	slots := l.slots
	for _, word := range words {
		at := wordHome(word, len(slots))
		for slots[at].word != word && slots[at].count != 0 {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at].count != 0 {
			slots[at].count++
			continue
		}
		fresh++
		if l.indexed == limit {
			l.pushed = append(l.pushed, word)
			continue
		}
		slots[at] = wordCount{word, 1}
		// A low load keeps collisions, each a wrongly guessed branch, rare.
		if l.indexed++; 4*l.indexed > len(slots) {
			slots = l.grow()
		}
	}
	return fresh
}

func (l *wordList) grow() []wordCount {
	slots := make([]wordCount, 2*len(l.slots))
	for _, s := range l.slots {
		if s.count != 0 {
			at := wordHome(s.word, len(slots))
			for slots[at].count != 0 {
				at = (at + 1) & (len(slots) - 1)
			}
			slots[at] = s
		}
	}
	l.slots = slots
	return slots
}

func (l *wordList) reset() {
	l.slots, l.pushed, l.indexed = nil, l.pushed[:0], 0
}

// bytes includes what sorting will take.
func (l *wordList) bytes() int64 { return int64(16 * (len(l.slots) + len(l.pushed))) }

// write spoils the table, so reset must follow.
func (l *wordList) write(w *pageWriter, scratch *[]uint64, decimals bool) {
	counted := slices.DeleteFunc(l.slots, func(s wordCount) bool { return s.count == 0 })
	slices.SortFunc(counted, func(a, b wordCount) int { return cmp.Compare(a.word, b.word) })
	pushed := l.pushed
	sortWords(pushed, resize(scratch, len(pushed)))
	var key [1 + 2*wordBytes]byte
	for len(counted)+len(pushed) > 0 {
		var next wordCount
		if len(pushed) == 0 || len(counted) > 0 && counted[0].word <= pushed[0] {
			next, counted = counted[0], counted[1:]
		} else {
			next.word = pushed[0]
		}
		for ; len(pushed) > 0 && pushed[0] == next.word; pushed = pushed[1:] {
			next.count++
		}
		if decimals {
			w.add(appendDecimal(key[:0], decimal128.FromI64(int64(next.word^signBit))), next.count)
		} else {
			w.addWord(next.word, next.count)
		}
	}
}
