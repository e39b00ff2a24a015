package embedded

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/cockroachdb/pebble/v2"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

var flagBuffers = sync.Pool{New: func() any { return new([]bool) }}

func (v *view) Buckets(ctx context.Context, buckets []storage.Bucket, limit int, members *storage.Members) error {
	s := v.s
	if err := v.readIndexed(ctx, buckets); err != nil {
		return err
	}
	defer s.mu.RUnlock()

	// Most buckets are empty in most places. Ruling those out in tight loops lets
	// the processor wait for many cache misses at once.
	places := len(s.segments) + len(s.tails)
	buffer := flagBuffers.Get().(*[]bool)
	defer flagBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], places*len(buckets))
	mayHold := (*buffer)[:places*len(buckets)]
	for place, g := range s.segments {
		for i, b := range buckets {
			mayHold[i*places+place] = g.mayHold(b)
		}
		for i, b := range buckets {
			if mayHold[i*places+place] {
				g.prefetch(b)
			}
		}
	}
	for place, t := range s.tails {
		t.sift(buckets, mayHold[min(len(s.segments)+place, len(mayHold)):], places)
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
		for place, may := range mayHold[i*places:][:places] {
			if may && len(numbers)-start < limit {
				if err := s.searchPlace(place, b, collect); err != nil {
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
func (s *store) searchPlace(place int, b storage.Bucket, visit func(number uint32) bool) error {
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
	return s.search(g, int(b.Table), low, high, func(p page, i int) bool { return visit(p.number(i)) })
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

func (v *view) Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error {
	s := v.s
	if err := v.read(ctx); err != nil {
		return err
	}
	defer s.mu.RUnlock()
	for i, number := range numbers {
		if t := s.tailOf(number); t != nil {
			sketches[i] = *t.sketch(number)
			continue
		}
		at := sort.Search(len(s.segments), func(at int) bool { return s.segments[at].End > number })
		if at == len(s.segments) {
			continue
		}
		err := s.search(s.segments[at], sketchTable, uint64(number), uint64(number), func(p page, at int) bool {
			sketches[i] = p.sketch(at)
			return false
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) tailOf(number uint32) *tail {
	for _, t := range s.tails {
		if number-t.first < t.count {
			return t
		}
	}
	return nil
}

func (v *view) Fetch(ctx context.Context, numbers []uint32, documents []storage.Document) error {
	if err := v.read(ctx); err != nil {
		return err
	}
	defer v.s.mu.RUnlock()
	for i, number := range numbers {
		if i%prefetchGroup == 0 && len(numbers) > 1 {
			v.s.prefetchRecords(numbers[i:min(i+prefetchGroup, len(numbers))])
		}
		if !v.sees(number) {
			documents[i] = storage.Document{}
			continue
		}
		record, err := v.s.record(number)
		if err != nil {
			return err
		}
		if documents[i], err = decodeRecord(record); err != nil {
			return v.s.folder.damaged(err)
		}
	}
	return nil
}

const prefetchGroup = 32

func (s *store) prefetchRecords(numbers []uint32) {
	var starts [prefetchGroup]*uint32
	for i, number := range numbers {
		if t := s.tailOf(number); t != nil {
			starts[i] = (*uint32)(unsafe.Pointer(unsafe.SliceData(t.records.from(number))))
		}
	}
	memory.Prefetch(starts[:len(numbers)])
}

func (s *store) recordInMemory(number uint32) []byte {
	if t := s.tailOf(number); t != nil {
		return t.records.get(number)
	}
	return nil
}

func (s *store) record(number uint32) ([]byte, error) {
	if record := s.recordInMemory(number); record != nil {
		return record, nil
	}
	if record := s.cache.document(number); record != nil {
		return record, nil
	}
	value, err := s.get(make([]byte, documentHeader), documentKey(number))
	if err != nil {
		return nil, err
	}
	s.cache.putDocument(number, value)
	return value[documentHeader:], nil
}

// get appends a value that must be there.
func (s *store) get(dst, key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if err != nil {
		return nil, s.folder.readFailed(err)
	}
	defer closer.Close()
	return append(dst, value...), nil
}

const (
	scanBytes   = 2 << 20
	scanRecords = 1 << 12
)

var errMissingDocument = errors.New("a document is missing")

func (v *view) Scan(ctx context.Context, from, to uint32) (found []storage.Record, err error) {
	s := v.s
	if err := v.read(ctx); err != nil {
		return nil, err
	}
	defer s.mu.RUnlock()
	to = min(to, v.version().Next)
	var disk *pebble.Iterator
	defer func() {
		if disk != nil {
			_ = disk.Close() // advance has seen any error
		}
	}()
	for number, size := from, 0; number < to && size < scanBytes && len(found) < scanRecords; number++ {
		if !v.sees(number) {
			continue
		}
		record := s.recordInMemory(number)
		if record == nil && disk == nil {
			if disk, err = s.db.NewIter(&pebble.IterOptions{LowerBound: documentKey(number), UpperBound: documentKey(to)}); err == nil {
				disk.First()
			}
		}
		if record == nil && err == nil {
			record, err = advance(disk, number)
		}
		if err != nil {
			return nil, s.folder.readFailed(err)
		}
		document, err := decodeRecord(record)
		if err != nil {
			return nil, s.folder.damaged(err)
		}
		if found == nil {
			found = make([]storage.Record, 0, min(to-number, 256))
		}
		found, size = append(found, storage.Record{Number: number, Document: document}), size+len(record)
	}
	return found, nil
}

// advance moves on to a document, and returns a copy of its record.
func advance(disk *pebble.Iterator, number uint32) ([]byte, error) {
	for ; disk.Valid(); disk.Next() {
		if at := binary.BigEndian.Uint32(disk.Key()[1:]); at == number {
			record, err := disk.ValueAndErr()
			return slices.Clone(record), err
		} else if at > number {
			break
		}
	}
	if err := disk.Error(); err != nil {
		return nil, err
	}
	return nil, errMissingDocument
}
