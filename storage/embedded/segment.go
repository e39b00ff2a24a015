package embedded

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"sync/atomic"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// A segment has one sorted table for each table of keys, whose values are document
// numbers, and one more whose keys are document numbers and values are sketches.
//
// A table is cut into pages: all of a page's keys, then all of its values, little-
// endian. Its fences are the last key of each page. A table of keys also has a
// Bloom filter.
type segment struct {
	segmentInfo
	tables [sketchTable + 1]table
}

const (
	sketchTable = storage.Tables
	sketchSize  = 8 * len(lsh.Sketch{})
)

// shapeOf returns the size of a table's values, and how many entries fill a page.
func shapeOf(table int) (width, perPage int) {
	if table == sketchTable {
		return sketchSize, 48
	}
	return 4, 256
}

// A table is loaded piece by piece, as a one-query process needs little of it.
type table struct {
	directory atomic.Pointer[directory]
	filter    atomic.Pointer[filter]
	searches  atomic.Int64 // while it has no filter
}

type directory struct {
	fences keys
	pages  []slot
}

// keys are sorted little-endian 64-bit numbers.
type keys []byte

func (k keys) len() int        { return len(k) / 8 }
func (k keys) at(i int) uint64 { return binary.LittleEndian.Uint64(k[8*i:]) }

// seek returns the position of the first key that is at least key.
func (k keys) seek(key uint64) int {
	at, n := 0, k.len()
	for ; n > 1; n -= n / 2 {
		_, below := bits.Sub64(k.at(at+n/2-1), key, 0) // no branch to mispredict
		at += n / 2 & -int(below)
	}
	if n == 1 && k.at(at) < key {
		at++
	}
	return at
}

type page struct {
	keys   keys
	values []byte
}

func splitPage(data []byte, table int) page {
	width, _ := shapeOf(table)
	cut := len(data) / (8 + width) * 8
	return page{data[:cut], data[cut:]}
}

func (p page) number(i int) uint32 { return binary.LittleEndian.Uint32(p.values[4*i:]) }

func (p page) sketch(i int) (sketch lsh.Sketch) {
	for word := range sketch {
		sketch[word] = binary.LittleEndian.Uint64(p.values[sketchSize*i+8*word:])
	}
	return sketch
}

// A filter is a Bloom filter that keeps all of a key's bits in one word.
type filter []byte

// treeFilterDepth is the prefix that a tree's filter holds. It serves only
// searches that are at least this deep.
const treeFilterDepth = 4

func filterSize(count uint32) int { return 8 * (int(count)*12/64 + 1) }

func (f filter) place(table int, key uint64) (word []byte, mask uint64) {
	if table < lsh.Trees {
		key, _ = lsh.Bucket(key, treeFilterDepth)
	}
	high, low := bits.Mul64(key, 0x9E3779B97F4A7C15)
	hash := (high ^ low) * 0xD6E8FEB86659FD93
	at := hash >> 32 * uint64(len(f)/8) >> 32
	return f[8*at:], 1<<(hash>>2&63) | 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
}

func (f filter) add(table int, key uint64) {
	word, mask := f.place(table, key)
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
}

func (f filter) mayHold(table int, key uint64) bool {
	word, mask := f.place(table, key)
	return binary.LittleEndian.Uint64(word)&mask == mask
}

// mayHold is false only if the segment has nothing in the bucket.
func (g *segment) mayHold(b storage.Bucket) bool {
	f := g.tables[b.Table].filter.Load()
	return f == nil || b.Depth < treeFilterDepth || f.mayHold(int(b.Table), b.Key)
}

// considerFilter loads a table's filter once searching without it has cost about
// as much as loading it will.
func (s *store) considerFilter(g *segment, b storage.Bucket) error {
	t, size := &g.tables[b.Table], filterSize(g.Count)
	if b.Depth < treeFilterDepth || t.filter.Load() != nil {
		return nil
	}
	// One that does not fit is tried again later, when a merge may have made room.
	if t.searches.Add(1)%int64(size/8192+2) != 0 || !s.cache.pin(size) {
		return nil
	}
	data, err := s.readPart(g, int(b.Table), filterPart)
	if loaded := filter(data); err != nil || !t.filter.CompareAndSwap(nil, &loaded) {
		s.cache.pin(-size)
	}
	return err
}

func (s *store) unpinFilters(g *segment) {
	for i := range g.tables {
		if f := g.tables[i].filter.Swap(nil); f != nil {
			s.cache.pin(-len(*f))
		}
	}
}

func (g *segment) pages(table int) int {
	_, perPage := shapeOf(table)
	return (int(g.Count) + perPage - 1) / perPage
}

// readPart reads a part, and checks that it has the size it must have.
func (s *store) readPart(g *segment, table int, part uint32) ([]byte, error) {
	width, perPage := shapeOf(table)
	size := min(perPage, int(g.Count)-int(part)*perPage) * (8 + width)
	switch part {
	case fencesPart:
		size = 8 * g.pages(table)
	case filterPart:
		size = filterSize(g.Count)
	}
	data, err := s.get(partKey(g.ID, table, part))
	if err == nil && len(data) != size {
		err = s.folder.damaged(errors.New("a page of buckets has the wrong size"))
	}
	return data, err
}

// search calls visit with each entry of a table from low to high, until it returns false.
func (s *store) search(g *segment, table int, low, high uint64, visit func(p page, i int) bool) error {
	d := g.tables[table].directory.Load()
	if d == nil {
		fences, err := s.readPart(g, table, fencesPart)
		if err != nil {
			return err
		}
		d = &directory{fences, make([]slot, g.pages(table))}
		g.tables[table].directory.Store(d)
	}
	for at := d.fences.seek(low); at < len(d.pages); at++ {
		b := d.pages[at].Load()
		if b == nil {
			data, err := s.readPart(g, table, uint32(at))
			if err != nil {
				return err
			}
			b = &blob{data: data}
			s.cache.put(&d.pages[at], b)
		}
		p := splitPage(b.data, table)
		for i := p.keys.seek(low); i < p.keys.len(); i++ {
			if p.keys.at(i) > high || !visit(p, i) {
				return nil
			}
		}
	}
	return nil
}
