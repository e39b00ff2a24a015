package embedded

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/simidx/simidx/internal/memory"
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
	sketchTable     = storage.Tables
	sketchesPerPage = 48
	sketchSize      = 8 * len(lsh.Sketch{})
)

// shapeOf returns the size of a table's values, and how many entries fill a page.
func shapeOf(table int) (width, perPage int) {
	if table == sketchTable {
		return sketchSize, sketchesPerPage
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

// pageOf returns the first page that may hold key or a greater one.
func (d *directory) pageOf(key uint64) int {
	n := len(d.pages)
	if n == 0 {
		return 0
	}
	return d.fences.seekNear(interpolate(key, d.fences.at(0), d.fences.at(n-1), n), key)
}

// guess places a key among the n of a page.
func (d *directory) guess(page int, key uint64, n int) int {
	if page == 0 {
		return 0
	}
	return interpolate(key, d.fences.at(page-1), d.fences.at(page), n)
}

// prefetch starts loading the part of a cached page that a search will read. A query
// then waits for its sixteen trees together, not in turn.
func (g *segment) prefetch(b storage.Bucket) {
	d := g.tables[b.Table].directory.Load()
	if d == nil {
		return
	}
	low, _ := lsh.Bucket(b.Key, int(b.Depth))
	at := d.pageOf(low)
	if at == len(d.pages) {
		return
	}
	if cached := d.pages[at].Load(); cached != nil {
		p := splitPage(unsafe.Slice(cached, g.pageSize(int(b.Table), at)), int(b.Table))
		last := p.keys.len() - 1
		guess := d.guess(at, low, last+1)
		near := func(part []byte, width, offset int) *uint32 {
			return (*uint32)(unsafe.Pointer(&part[width*min(max(guess+offset, 0), last)]))
		}
		memory.Prefetch([]*uint32{
			near(p.keys, 8, 0), near(p.keys, 8, -8), near(p.keys, 8, 8), near(p.keys, 8, -nearby), near(p.keys, 8, nearby),
			near(p.values, 4, -8), near(p.values, 4, 8),
		})
	}
}

func (g *segment) pages(table int) int {
	_, perPage := shapeOf(table)
	return (int(g.Count) + perPage - 1) / perPage
}

func (g *segment) pageSize(table, page int) int {
	width, perPage := shapeOf(table)
	return min(perPage, int(g.Count)-page*perPage) * (8 + width)
}

// readPart reads a part, and checks that it has the size it must have.
func (s *store) readPart(g *segment, table int, part uint32) ([]byte, error) {
	size := g.pageSize(table, int(part))
	switch part {
	case fencesPart:
		size = 8 * g.pages(table)
	case filterPart:
		size = filterSize(g.Count)
	}
	data, err := s.get(nil, partKey(g.ID, table, part))
	if err == nil && len(data) != size {
		err = s.folder.damaged(errors.New("a page of buckets has the wrong size"))
	}
	return data, err
}

func (s *store) directory(g *segment, table int) (*directory, error) {
	d := g.tables[table].directory.Load()
	if d == nil {
		fences, err := s.readPart(g, table, fencesPart)
		if err != nil {
			return nil, err
		}
		d = &directory{fences, make([]slot, g.pages(table))}
		g.tables[table].directory.Store(d)
	}
	return d, nil
}

func (s *store) page(g *segment, d *directory, table, at int) (page, error) {
	first := d.pages[at].Load()
	if first == nil {
		data, err := s.readPart(g, table, uint32(at))
		if err != nil {
			return page{}, err
		}
		first = &data[0]
		s.cache.put(&d.pages[at], data)
	}
	return splitPage(unsafe.Slice(first, g.pageSize(table, at)), table), nil
}

// search calls visit with each entry of a table from low to high, until it returns false.
func (s *store) search(g *segment, table int, low, high uint64, visit func(p page, i int) bool) error {
	d, err := s.directory(g, table)
	if err != nil {
		return err
	}
	for at := d.pageOf(low); at < len(d.pages); at++ {
		p, err := s.page(g, d, table, at)
		if err != nil {
			return err
		}
		for i := p.keys.seekNear(d.guess(at, low, p.keys.len()), low); i < p.keys.len(); i++ {
			if p.keys.at(i) > high || !visit(p, i) {
				return nil
			}
		}
	}
	return nil
}
