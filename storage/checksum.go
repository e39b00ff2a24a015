package storage

import (
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/minhash"
)

// A Checksum sums entries in any order, so that two sets of them compare in one
// pass over each. It has a sum for each table, and the last is of the sketches.
type Checksum [Tables + 1]uint64

// AddKey counts a document's key in a table.
func (c *Checksum) AddKey(table int, key uint64, number uint32) {
	c[table] += minhash.Element(key + minhash.Element(uint64(number)+1))
}

// AddSketch counts a document's sketch.
func (c *Checksum) AddSketch(sketch *lsh.Sketch, number uint32) {
	var folded uint64
	for _, word := range sketch {
		folded = minhash.Element(folded + word)
	}
	c.AddKey(Tables, folded, number)
}

// AddEntry counts all of a document's entry.
func (c *Checksum) AddEntry(entry *Entry, number uint32) {
	for table, key := range entry.Keys {
		c.AddKey(table, key, number)
	}
	c.AddSketch(&entry.Sketch, number)
}

// Add counts all that other has counted.
func (c *Checksum) Add(other *Checksum) {
	for i := range c {
		c[i] += other[i]
	}
}
