package tally

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hivetail/hivetail/pkg/column"
	"github.com/hivetail/hivetail/pkg/hive"
)

// A counter's hash table is bounded, so that it stays in the processor's cache. Further keys are
// appended as they come: sorting finds their repeats faster than a larger table would. The bound is
// fewKeys, or manyKeys once a run has shown that so many would do.
const (
	fewKeys  = 1<<14 - 1
	manyKeys = 1<<18 - 1
)

// Spec says what is tallied.
type Spec struct {
	Key []hive.Type `json:"key"` // of the counted columns, or of those that make a group
	// Value is the type of the collected column, or nil for counts.
	Value *hive.Type `json:"value,omitempty"`
}

// SpecOf takes the types of the key's columns and, if values are collected, last of all theirs.
func SpecOf(types []hive.Type, collected bool) Spec {
	if last := len(types) - 1; collected {
		return Spec{Key: types[:last:last], Value: &types[last]}
	}
	return Spec{Key: types}
}

// Counter gathers batches into runs. It is for one goroutine at a time.
type Counter struct {
	spec  Spec
	nulls int64
	words wordList
	keys  keyList
	limit int // of the hash table
	// scattered says that the hash table is full and finds few keys, so it is no longer tried.
	scattered bool

	batch   keyList
	scratch []uint64
	weights []int32
}

// NewCounter returns an empty counter.
func NewCounter(spec Spec) *Counter { return &Counter{spec: spec, limit: fewKeys} }

// Add takes the columns in the order of SpecOf. Only collected values need a place and a form: the
// counter keeps enough to give that form, and List is enough for all three.
func (c *Counter) Add(columns []arrow.Array, at Place, form Form) error {
	c.words.pushed, c.keys.arena, c.keys.entries = roomy(c.words.pushed), roomy(c.keys.arena), roomy(c.keys.entries)
	if key := len(c.spec.Key); c.spec.Value != nil {
		return c.collect(columns[:key], columns[key], at, form)
	}
	return c.count(columns)
}

func (c *Counter) count(columns []arrow.Array) error {
	if len(columns) == 1 {
		t, a := c.spec.Key[0], columns[0]
		if err := checkType(t, a); err != nil {
			return err
		}
		if formOf(t) == formWord || isNarrowDecimal(t) {
			c.countWords(a)
			return nil
		}
		if a.DataType().ID() == arrow.DICTIONARY {
			c.countEntries(a)
			return nil
		}
	}
	encode, err := encoding{}.columns(c.spec.Key, columns)
	if err != nil {
		return err
	}
	batch := c.startBatch()
	for row := range columns[0].Len() {
		start := len(batch.arena)
		batch.arena = encode(batch.arena, row)
		batch.push(start, 1)
	}
	c.endBatch()
	return nil
}

// startBatch returns the list onto which to push a batch's keys.
func (c *Counter) startBatch() *keyList {
	if c.scattered {
		return &c.keys
	}
	c.batch.reset()
	return &c.batch
}

func (c *Counter) endBatch() {
	if !c.scattered {
		before := len(c.keys.entries)
		c.keys.addAll(&c.batch, c.limit)
		c.judge(c.keys.indexed, len(c.keys.entries)-before, len(c.batch.entries))
	}
}

func (c *Counter) judge(indexed, fresh, tried int) {
	c.scattered = c.scattered || indexed == c.limit && fresh > tried*3/4
}

func (c *Counter) countWords(a arrow.Array) {
	words := encoding{}.wordsOf(a, c.scratch[:0])
	c.scratch = words
	if a.NullN() > 0 {
		c.nulls += int64(a.NullN())
		valid := words[:0]
		for row, word := range words {
			if a.IsValid(row) {
				valid = append(valid, word)
			}
		}
		words = valid
	}
	if c.scattered {
		c.words.pushed = append(c.words.pushed, words...)
		return
	}
	fresh := c.words.add(words, c.limit)
	c.judge(c.words.indexed, fresh, len(words))
}

// countEntries counts a dictionary column, looking at each entry's text once.
func (c *Counter) countEntries(a arrow.Array) {
	text := column.TextOf(a)
	weights := resize(&c.weights, text.Entries())
	clear(weights)
	batch := c.startBatch()
	for _, index := range text.Indexes {
		weights[index]++
	}
	if nulls := a.NullN(); nulls > 0 {
		for row, index := range text.Indexes {
			if a.IsNull(row) {
				weights[index]--
			}
		}
		batch.arena = append(batch.arena, tagNull)
		batch.push(len(batch.arena)-1, int64(nulls))
	}
	for index, weight := range weights {
		if weight > 0 {
			start := len(batch.arena)
			batch.arena = appendText(batch.arena, text.Entry(index))
			batch.push(start, int64(weight))
		}
	}
	c.endBatch()
}

// Bytes is the memory that the counter needs for what it holds. Call Run well before it reaches 2 GiB.
func (c *Counter) Bytes() int64 { return c.words.bytes() + c.keys.bytes() }

// Run returns what has been gathered, and empties the counter.
func (c *Counter) Run() *Run {
	run := new(Run)
	w := run.writer()
	// A counter uses either nulls and words, or keys.
	if c.nulls > 0 {
		w.add([]byte{tagNull}, c.nulls)
	}
	held := len(c.words.pushed) + len(c.keys.entries)
	c.words.write(w, &c.scratch, isNarrowDecimal(c.spec.Key[0]))
	c.keys.write(w, &c.scratch)
	w.endPage()
	if c.limit = fewKeys; w.entries < min(held/2, manyKeys) {
		c.limit = manyKeys
	}
	c.words.reset()
	c.keys.reset()
	c.nulls, c.scattered = 0, false
	return run
}
