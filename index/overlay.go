package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/tree"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// An overlay is what has changed since a batch was probed: others' commits, and
// the batch's own decisions so far. With the store below, it is a source.
type overlay struct {
	below    source
	from     uint32 // the store's documents from this number on are ignored
	numbers  []uint32
	subjects []*subject
	tables   [storage.Tables]tree.Table
	tracked  int // the first table that is kept up; the trees only if anything searches them
	removed  roaring.Bitmap
	scratch  storage.Members
}

// reset empties the overlay, for searches at depth or deeper. Zero is for none.
func (o *overlay) reset(below source, from uint32, depth int) {
	clear(o.subjects)
	o.below, o.from, o.numbers, o.subjects = below, from, o.numbers[:0], o.subjects[:0]
	o.removed.Clear()
	if o.tracked = 0; depth == 0 {
		o.tracked = storage.IDTable
	}
	for table := o.tracked; table < storage.Tables; table++ {
		o.tables[table].Reset()
		if table < lsh.Trees {
			o.tables[table].Index(depth)
		} else {
			o.tables[table].Index(lsh.MaxDepth)
		}
	}
}

func (o *overlay) add(number uint32, s *subject) {
	o.numbers, o.subjects = append(o.numbers, number), append(o.subjects, s)
	for table := o.tracked; table < storage.Tables; table++ {
		o.tables[table].Append(s.entry.Keys[table])
	}
}

func (o *overlay) subject(number uint32) *subject {
	if at, found := slices.BinarySearch(o.numbers, number); found {
		return o.subjects[at]
	}
	return nil
}

// members appends up to limit of the overlay's own documents in a bucket.
func (o *overlay) members(dst []uint32, table int, key uint64, depth uint8, limit int) []uint32 {
	limit += len(dst)
	o.tables[table].Search(key, int(depth), func(position uint32) bool {
		if number := o.numbers[position]; len(dst) < limit && !o.removed.Contains(number) {
			dst = append(dst, number)
		}
		return len(dst) < limit
	})
	return dst
}

func (o *overlay) Buckets(ctx context.Context, buckets []storage.Bucket, limit int, members *storage.Members) error {
	if err := o.below.Buckets(ctx, buckets, limit+int(min(o.removed.GetCardinality(), 1<<20)), &o.scratch); err != nil {
		return err
	}
	members.Numbers, members.Ends = members.Numbers[:0], members.Ends[:0]
	for i, b := range buckets {
		room := limit
		for _, number := range o.scratch.Of(i) {
			if room > 0 && number < o.from && !o.removed.Contains(number) {
				members.Numbers, room = append(members.Numbers, number), room-1
			}
		}
		members.Numbers = o.members(members.Numbers, int(b.Table), b.Key, b.Depth, room)
		members.Ends = append(members.Ends, len(members.Numbers))
	}
	return nil
}

func (o *overlay) reachesBelow(numbers []uint32) bool { return slices.Min(numbers) < o.from }

func (o *overlay) Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error {
	if o.reachesBelow(numbers) {
		if err := o.below.Sketches(ctx, numbers, sketches); err != nil {
			return err
		}
	}
	for i, number := range numbers {
		if number >= o.from {
			if s := o.subject(number); s != nil {
				sketches[i] = s.entry.Sketch
			}
		}
	}
	return nil
}

func (o *overlay) Fetch(ctx context.Context, numbers []uint32, documents []Document) error {
	if o.reachesBelow(numbers) {
		if err := o.below.Fetch(ctx, numbers, documents); err != nil {
			return err
		}
	}
	for i, number := range numbers {
		if s := o.subject(number); o.removed.Contains(number) || s == nil && number >= o.from {
			documents[i] = Document{}
		} else if s != nil {
			documents[i] = s.Document
		}
	}
	return nil
}

// update brings a search of the store up to date with the overlay, to just what
// a search of both would give. It reports false if only such a search can tell.
func (o *overlay) update(s *search) bool {
	if !o.removed.IsEmpty() {
		gone := func(c candidate) bool { return o.removed.Contains(c.number) }
		if s.narrowed() || slices.ContainsFunc(s.candidates, gone) {
			return false
		} else if s.holder != nil && o.removed.Contains(s.holder.Number) {
			s.holder = nil
		}
	}
	keys, found := &s.subject.entry.Keys, o.scratch.Numbers[:0]
	defer func() { o.scratch.Numbers = found }()
	if s.wantID {
		found = o.members(found[:0], storage.IDTable, keys[storage.IDTable], lsh.MaxDepth, mostCompared)
		for _, number := range found {
			if holder := o.subject(number); holder.ID == s.subject.ID {
				s.holder = &storage.Record{Number: number, Document: holder.Document}
			}
		}
		// The probe may have met a holder that was committed while it ran.
		if s.holder != nil && slices.ContainsFunc(s.candidates, func(c candidate) bool { return s.skips(c.number) }) {
			return false
		}
	}
	if s.reach == nil || s.twin {
		return true
	}
	found = o.members(found[:0], storage.TextTable, keys[storage.TextTable], lsh.MaxDepth, 2)
	if s.takeTwin(found); s.twin {
		return true
	}

	found = found[:0]
	for tree, key := range keys[:lsh.Trees] {
		if !o.tables[tree].MayHold(key) {
			continue
		}
		room, before := s.reach.bucketLimit-int(s.counts[tree]), len(found)
		if found = o.members(found, tree, key, s.depths[tree], room+1); len(found)-before > room {
			if s.depths[tree] < lsh.MaxDepth {
				return false
			}
			found, s.cut = found[:before+room], true
		}
	}
	if len(found) > 0 {
		slices.Sort(found)
		s.candidates = slices.Clone(s.candidates) // a retry needs the probe's own
		for _, number := range slices.Compact(found) {
			s.consider(number, &o.subject(number).entry.Sketch)
		}
		s.rank()
	}
	return true
}
