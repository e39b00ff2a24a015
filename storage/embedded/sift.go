package embedded

import (
	"unsafe"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// nowhere marks a bucket that a segment or tail has no members of.
const nowhere = -1

// sift sets, at every stride, the first page to search for a bucket, or nowhere, and
// starts loading what that will read. A query then waits for its sixteen trees
// together, not in turn.
func (g *segment) sift(buckets []storage.Bucket, firsts []int32, stride int) {
	const group = 32
	var (
		lines [5 * group]*uint32
		pages [group]guidedPage
		lows  [group]uint64
	)
	for i, b := range buckets {
		if firsts[i*stride] = nowhere; g.mayHold(b) {
			firsts[i*stride] = 0
		}
	}
	for i := 0; i < len(buckets); {
		count := 0
		for ; i < len(buckets) && count < group; i++ {
			b := buckets[i]
			d := g.tables[b.Table].directory.Load()
			if firsts[i*stride] == nowhere || d == nil {
				continue
			}
			low, _ := lsh.Bucket(b.Key, int(b.Depth))
			at := d.pageOf(low)
			if firsts[i*stride] = int32(at); at == len(d.pages) {
				firsts[i*stride] = nowhere
			} else if cached := d.pages[at].Load(); cached != nil {
				p := g.cachedPage(cached, int(b.Table), at)
				pages[count], lows[count] = p, low
				lines[2*count], lines[2*count+1] = lineOf(p.guide), lineOf(p.guide[guideSize/2:])
				count++
			}
		}
		memory.Prefetch(lines[:2*count])
		for n, p := range pages[:count] {
			first, end := p.stretchOf(lows[n])
			some := (*[5]*uint32)(lines[5*n:])
			some[0], some[1], some[2] = lineOf(p.keys[8*first:]), lineOf(p.keys[4*(first+end):]), lineOf(p.keys[8*end-8:])
			some[3], some[4] = lineOf(p.values[4*first:]), lineOf(p.values[4*end-4:])
		}
		memory.Prefetch(lines[:5*count])
	}
}

func lineOf(bytes []byte) *uint32 { return (*uint32)(unsafe.Pointer(unsafe.SliceData(bytes))) }

// sift marks, at every stride, the buckets that are nowhere here, and starts loading
// the others. It works in passes, so that the cache misses of a pass overlap.
func (t *tail) sift(buckets []storage.Bucket, firsts []int32, stride int) {
	var addresses [128]*uint32
	var held [len(addresses)]uint8
	for first := 0; first < len(buckets); first += len(addresses) {
		some, count := buckets[first:min(first+len(addresses), len(buckets))], 0
		for i, b := range some {
			addresses[i] = t.tables[b.Table].FirstSlot(b.Key)
		}
		memory.Prefetch(addresses[:len(some)])
		for i, b := range some {
			mark := int32(nowhere)
			if t.tables[b.Table].MayHold(b.Key) {
				mark = 0
			}
			firsts[(first+i)*stride], held[count%len(held)] = mark, uint8(i)
			count += int(mark - nowhere)
		}
		for _, nearer := range []bool{true, false} {
			for n, i := range held[:count] {
				addresses[n] = t.tables[some[i].Table].Beyond(some[i].Key, nearer)
			}
			memory.Prefetch(addresses[:count])
		}
	}
}
