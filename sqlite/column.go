package sqlite

import (
	"hash/maphash"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/memgate/memgate/internal/value"
)

// path is a key that a filter can ask about.
type path struct{ under, key string }

// eachField yields a row's values by their paths.
func eachField(fields map[string]any) iter.Seq2[path, any] {
	return func(yield func(path, any) bool) {
		for key, v := range fields {
			if !yield(path{"", key}, v) {
				return
			}
			nested, _ := v.(map[string]any)
			for inner, v := range nested {
				if key != "" && !yield(path{key, inner}, v) {
					return
				}
			}
		}
	}
}

// A column holds one key of every row. A test is made once for each different
// value, however many rows have it. A key that few rows have takes little memory.
type column struct {
	values []any          // the first is nil, for the rows without the key
	codes  map[any]uint32 // positions in values, for those that can be map keys
	blocks []*block       // nil where no row has the key
	used   atomic.Int64   // when a search last read it
}

const blockSize = 64

// A block has the position in values of each of a run of slots.
type block [blockSize]uint32

func newColumn() *column { return &column{values: []any{nil}, codes: map[any]uint32{}} }

// columns are those that are in memory.
type columns map[path]*column

// set gives an empty slot its value, if there is a column for p.
func (all columns) set(p path, slot int, v any) {
	c := all[p]
	if c == nil || v == nil {
		return
	}
	shared := value.IsScalar(v)
	var code uint32
	if shared {
		code = c.codes[v]
	}
	if code == 0 {
		code = uint32(len(c.values)) //nolint:gosec // memory runs out long before this overflows
		c.values = append(c.values, v)
		if shared {
			c.codes[v] = code
		}
	}
	c.put(slot, code)
}

func (c *column) put(slot int, code uint32) {
	i := slot / blockSize
	if i >= len(c.blocks) || c.blocks[i] == nil {
		if code == 0 {
			return
		}
		c.blocks = append(c.blocks, make([]*block, max(i+1-len(c.blocks), 0))...)
		c.blocks[i] = new(block)
	}
	c.blocks[i][slot%blockSize] = code
}

// move gives one slot the value of another, and leaves that one empty.
func (c *column) move(from, to int) {
	var code uint32
	if i := from / blockSize; i < len(c.blocks) && c.blocks[i] != nil {
		code = c.blocks[i][from%blockSize]
	}
	c.put(to, code)
	c.put(from, 0)
}

// renumber moves the value of each slot to the one that slots names, and drops it if that is -1.
func (c *column) renumber(slots []int) {
	blocks := c.blocks
	c.blocks = nil
	for i, b := range blocks {
		for j := 0; b != nil && j < blockSize; j++ {
			if from := i*blockSize + j; b[j] != 0 && slots[from] >= 0 {
				c.put(slots[from], b[j])
			}
		}
	}
}

// spread turns a verdict on each value into one on each slot.
func (c *column) spread(verdicts []bool, slots int) []bool {
	bySlot := slices.Repeat(verdicts[:1], max(slots, len(c.blocks)*blockSize))
	for i, b := range c.blocks {
		if b == nil {
			continue
		}
		run := (*[blockSize]bool)(bySlot[i*blockSize:])
		for j, code := range b {
			run[j] = verdicts[code]
		}
	}
	return bySlot[:slots]
}

// A keySet has the hashes of the keys that the rows have had, until there are maxKeys.
type keySet map[uint64]bool

const maxKeys = 10_000

var keySeed = maphash.MakeSeed()

func (s keySet) add(p path) {
	if len(s) < maxKeys {
		s[maphash.Comparable(keySeed, p)] = true
	}
}

func (s keySet) mayHave(p path) bool { return len(s) == maxKeys || s[maphash.Comparable(keySeed, p)] }

// column returns p's, or nil if it must be read from the file. That of a key which no row has need not be.
func (x *contents) column(p path) *column {
	col := x.columns[p]
	if col == nil && !x.keys.mayHave(p) {
		return newColumn()
	}
	return col
}
