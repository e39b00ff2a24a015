package embedded

import (
	"encoding/binary"
	"math/bits"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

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
	data, err := s.readPart(nil, g, int(b.Table), filterPart)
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
