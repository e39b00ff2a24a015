package index

import (
	"math"
	"math/bits"

	"github.com/simidx/simidx/internal/memory"
)

// postings map a shingle to the texts that have it, in memory. They know a shingle
// by 32 bits, so a list may hold strangers but never lacks a member.
type postings struct {
	lists []postingList // open-addressed
	used  int
	shift uint8
	nodes []postingNode // the first is unused, so that zero ends a list
}

type postingList struct{ tag, head, count uint32 }

type postingNode struct{ text, next uint32 }

// list returns a shingle's list, or the empty place for it.
func (p *postings) list(shingle uint64) *postingList {
	if p.lists == nil {
		return &postingList{}
	}
	tag := uint32(shingle >> 32)
	for at := tag >> (p.shift & 31); ; at = (at + 1) & uint32(len(p.lists)-1) {
		if list := &p.lists[at]; list.count == 0 || list.tag == tag {
			return list
		}
	}
}

// reserve makes room for n more postings, unless that would pass the budget.
func (p *postings) reserve(n int, budget int64) bool {
	size := max(len(p.lists), 1<<bits.Len(uint((p.used+n)*4/3+64)))
	grows := size > len(p.lists) || len(p.nodes)+n > cap(p.nodes)
	if grows && (12*int64(size)+16*int64(len(p.nodes)+n) > budget || len(p.nodes)+n > math.MaxInt32) {
		return false
	}
	if old := p.lists; size > len(old) {
		p.lists, p.shift = memory.Make[postingList](size), uint8(32-bits.TrailingZeros(uint(size)))
		for _, list := range old {
			if list.count > 0 {
				*p.list(uint64(list.tag) << 32) = list
			}
		}
	}
	if p.nodes = memory.Grow(p.nodes, n+1); len(p.nodes) == 0 {
		p.nodes = p.nodes[:1]
	}
	return true
}

// prefetch starts loading the lists of the first few shingles.
func (p *postings) prefetch(shingles []uint64, salt uint64) {
	var lists [128]*uint32
	if shingles = shingles[:min(len(shingles), len(lists))]; p.lists != nil {
		for i, shingle := range shingles {
			lists[i] = &p.lists[uint32((shingle^salt)>>32)>>(p.shift&31)].tag
		}
		memory.Prefetch(lists[:len(shingles)])
	}
}

// add posts a text under a shingle. A list past longest only counts its members.
func (p *postings) add(shingle uint64, text, longest uint32) {
	list := p.list(shingle)
	if list.count == 0 {
		list.tag = uint32(shingle >> 32)
		p.used++
	}
	if list.count++; list.count <= longest {
		p.nodes = append(p.nodes, postingNode{text, list.head})
		list.head = uint32(len(p.nodes) - 1)
	}
}

func (p *postings) appendMembers(dst []uint32, head uint32) []uint32 {
	for ; head != 0; head = p.nodes[head].next {
		dst = append(dst, p.nodes[head].text)
	}
	return dst
}

// leastShared is how many of a set's shingles make up a threshold's share of it.
func leastShared(size int, threshold float64) int {
	return max(1, int(math.Ceil(threshold*float64(size)-1e-6)))
}
