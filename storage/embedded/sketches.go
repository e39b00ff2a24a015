package embedded

import (
	"context"
	"sort"
	"unsafe"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/lsh"
)

// Sketches finds where a group of them lie before it reads any, so that their cache
// misses overlap.
func (v *view) Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error {
	s := v.s
	if err := v.read(ctx); err != nil {
		return err
	}
	defer s.mu.RUnlock()
	var (
		inTail [prefetchGroup]*lsh.Sketch
		inPage [prefetchGroup]*[sketchSize]byte
		lines  [2 * prefetchGroup]*uint32 // a page's sketches straddle cache lines
	)
	for len(numbers) > 0 {
		some := numbers[:min(len(numbers), prefetchGroup)]
		for i, number := range some {
			inTail[i], inPage[i] = nil, nil
			var err error
			if t := s.tailOf(number); t != nil {
				inTail[i] = t.sketch(number)
				lines[2*i] = (*uint32)(unsafe.Pointer(inTail[i]))
			} else if inPage[i], err = s.sealedSketch(number); err != nil {
				return err
			} else if inPage[i] != nil {
				lines[2*i], lines[2*i+1] = lineOf(inPage[i][:]), lineOf(inPage[i][sketchSize-4:])
			}
		}
		memory.Prefetch(lines[:2*len(some)])
		for i := range some {
			if inTail[i] != nil {
				sketches[i] = *inTail[i]
			} else if inPage[i] != nil {
				sketches[i] = decodeSketch(inPage[i])
			}
		}
		numbers, sketches = numbers[len(some):], sketches[len(some):]
	}
	return nil
}

// sealedSketch returns nil for a number that no segment has.
func (s *store) sealedSketch(number uint32) (sketch *[sketchSize]byte, err error) {
	at := sort.Search(len(s.segments), func(at int) bool { return s.segments[at].End > number })
	if at == len(s.segments) {
		return nil, nil
	}
	g, first := s.segments[at], uint32(0)
	if at > 0 {
		first = s.segments[at-1].End
	}
	if g.Count < g.End-first {
		err = s.search(g, sketchTable, 0, uint64(number), uint64(number), func(p page, at int) bool {
			sketch = p.sketch(at)
			return false
		})
		return sketch, err
	}
	// With no document left out, a number says where it is.
	d, err := s.directory(g, sketchTable)
	if err != nil {
		return nil, err
	}
	p, err := s.page(g, d, sketchTable, int(number-first)/sketchesPerPage)
	if err != nil {
		return nil, err
	}
	return p.sketch(int(number-first) % sketchesPerPage), nil
}
