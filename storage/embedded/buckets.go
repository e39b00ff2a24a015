package embedded

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

var siftBuffers = sync.Pool{New: func() any { return new([]int32) }}

func (v *view) Buckets(ctx context.Context, buckets []storage.Bucket, limit int, members *storage.Members) error {
	s := v.s
	if err := v.readIndexed(ctx, buckets); err != nil {
		return err
	}
	defer s.mu.RUnlock()

	// Most buckets are empty in most places. Ruling those out in tight loops lets
	// the processor wait for many cache misses at once.
	places := len(s.segments) + len(s.tails)
	buffer := siftBuffers.Get().(*[]int32)
	defer siftBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], places*(len(buckets)+1))
	firsts := (*buffer)[:places*(len(buckets)+1)]
	for place, g := range s.segments {
		g.sift(buckets, firsts[place:], places)
	}
	for place, t := range s.tails {
		t.sift(buckets, firsts[len(s.segments)+place:], places)
	}

	numbers, start := members.Numbers[:0], 0
	members.Ends = slices.Grow(members.Ends[:0], len(buckets))[:len(buckets)]
	collect := func(number uint32) bool {
		if v.sees(number) {
			numbers = append(numbers, number)
		}
		return len(numbers)-start < limit
	}
	for i, b := range buckets {
		start = len(numbers)
		for place, first := range firsts[i*places:][:places] {
			if first != nowhere && len(numbers)-start < limit {
				if err := s.searchPlace(place, int(first), b, collect); err != nil {
					return err
				}
			}
		}
		members.Ends[i] = len(numbers)
	}
	members.Numbers = numbers
	return nil
}

// searchPlace searches a segment or, counting on from those, a tail.
func (s *store) searchPlace(place, firstPage int, b storage.Bucket, visit func(number uint32) bool) error {
	if place >= len(s.segments) {
		t := s.tails[place-len(s.segments)]
		t.tables[b.Table].Search(b.Key, int(b.Depth), func(position uint32) bool { return visit(t.first + position) })
		return nil
	}
	g := s.segments[place]
	if err := s.considerFilter(g, b); err != nil {
		return err
	}
	low, high := lsh.Bucket(b.Key, int(b.Depth))
	return s.search(g, int(b.Table), firstPage, low, high, func(p page, i int) bool { return visit(p.number(i)) })
}

// readIndexed is read, once the tails have hash tables for the buckets. Adding
// documents builds none, as it never searches the trees.
func (v *view) readIndexed(ctx context.Context, buckets []storage.Bucket) error {
	var depths [storage.Tables]uint16 // a bit for each depth
	for _, b := range buckets {
		depths[b.Table] |= 1 << b.Depth
	}
	for {
		if err := v.read(ctx); err != nil {
			return err
		}
		if !v.s.indexTails(&depths, false) {
			return nil
		}
		v.s.mu.RUnlock()
		v.s.mu.Lock()
		v.s.indexTails(&depths, true)
		v.s.mu.Unlock()
	}
}

// indexTails reports whether a tail lacks a hash table, and builds it if asked to.
func (s *store) indexTails(depths *[storage.Tables]uint16, build bool) (lacking bool) {
	for _, t := range s.tails {
		for table, wanted := range depths {
			if depth := bits.TrailingZeros16(wanted); wanted != 0 && !t.tables[table].Indexed(depth) {
				if lacking = true; build {
					t.tables[table].Index(depth)
				}
			}
		}
	}
	return lacking
}
