package embedded

import (
	"errors"
	"sync/atomic"
	"unsafe"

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
	sketchTable                  = storage.Tables
	keysPerPage, sketchesPerPage = 256, 48
	sketchSize                   = 8 * len(lsh.Sketch{})
)

// shapeOf returns the size of a table's values, and how many entries fill a page.
func shapeOf(table int) (width, perPage int) {
	if table == sketchTable {
		return sketchSize, sketchesPerPage
	}
	return 4, keysPerPage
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

func (g *segment) pages(table int) int {
	_, perPage := shapeOf(table)
	return (int(g.Count) + perPage - 1) / perPage
}

func (g *segment) pageSize(table, page int) int {
	width, perPage := shapeOf(table)
	return min(perPage, int(g.Count)-page*perPage) * (8 + width)
}

// readPart appends a part, and checks that it has the size it must have.
func (s *store) readPart(dst []byte, g *segment, table int, part uint32) ([]byte, error) {
	size := g.pageSize(table, int(part))
	switch part {
	case fencesPart:
		size = 8 * g.pages(table)
	case filterPart:
		size = filterSize(g.Count)
	}
	data, err := s.get(dst, partKey(g.ID, table, part))
	if err == nil && len(data) != len(dst)+size {
		err = s.folder.damaged(errors.New("a page of buckets has the wrong size"))
	}
	return data, err
}

func (s *store) directory(g *segment, table int) (*directory, error) {
	d := g.tables[table].directory.Load()
	if d == nil {
		fences, err := s.readPart(nil, g, table, fencesPart)
		if err != nil {
			return nil, err
		}
		d = &directory{fences, make([]slot, g.pages(table))}
		g.tables[table].directory.Store(d)
	}
	return d, nil
}

func (s *store) page(g *segment, d *directory, table, at int) (guidedPage, error) {
	if cached := d.pages[at].Load(); cached != nil {
		return g.cachedPage(cached, table, at), nil
	}
	data, err := s.readPart(make([]byte, guideSize), g, table, uint32(at))
	if err != nil {
		return guidedPage{}, err
	}
	p := g.cachedPage(&data[0], table, at)
	p.writeGuide()
	s.cache.put(&d.pages[at], data)
	return p, nil
}

func (g *segment) cachedPage(first *byte, table, at int) guidedPage {
	data := unsafe.Slice(first, guideSize+g.pageSize(table, at))
	return guidedPage{splitPage(data[guideSize:], table), data[:guideSize]}
}

// search calls visit with each entry of a table from low to high, until it returns
// false. firstPage is where they start, or zero if that is not known.
func (s *store) search(g *segment, table, firstPage int, low, high uint64, visit func(p page, i int) bool) error {
	d, err := s.directory(g, table)
	if err != nil {
		return err
	} else if firstPage == 0 {
		firstPage = d.pageOf(low)
	}
	for at := firstPage; at < len(d.pages); at++ {
		p, err := s.page(g, d, table, at)
		if err != nil {
			return err
		}
		first, end := p.stretchOf(low)
		for i := first + p.keys[8*first:8*end].seek(low); i < p.keys.len(); i++ {
			if p.keys.at(i) > high || !visit(p.page, i) {
				return nil
			}
		}
	}
	return nil
}
