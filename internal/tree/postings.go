package tree

import (
	"math/bits"
	"slices"
)

type posting struct {
	key      uint64
	position uint32
}

// postings are the keys of one bucket, which a template can make huge. They lie
// in sorted runs whose lengths are the binary digits of their number, oldest run
// first, and the last few are unsorted.
type postings []posting

const shortestRun = 16

func (p *postings) add(entry posting, scratch *postings) {
	*p = append(*p, entry)
	all := *p
	if len(all)%shortestRun != 0 {
		return
	}
	for run := 1; run < shortestRun; run *= 2 {
		for at := len(all) - shortestRun; at < len(all); at += 2 * run {
			all[at : at+2*run].mergeHalves(scratch)
		}
	}
	for run := shortestRun; len(all)&run == 0; run *= 2 {
		all[len(all)-2*run:].mergeHalves(scratch)
	}
}

func (p postings) mergeHalves(scratch *postings) {
	*scratch = append(slices.Grow((*scratch)[:0], len(p)/2), p[:len(p)/2]...)
	older, newer := *scratch, p[len(p)/2:]
	for at := 0; len(older) > 0; at++ {
		if len(newer) > 0 && newer[0].key < older[0].key {
			p[at], newer = newer[0], newer[1:]
		} else {
			p[at], older = older[0], older[1:]
		}
	}
}

func (p postings) search(low, high uint64, visit func(position uint32) bool) {
	for len(p) >= shortestRun {
		run := p[:1<<(bits.Len(uint(len(p)))-1)]
		p = p[len(run):]
		at := 0
		for step := len(run) / 2; step > 0; step /= 2 {
			if run[at+step-1].key < low {
				at += step
			}
		}
		for ; at < len(run) && run[at].key <= high; at++ {
			if run[at].key >= low && !visit(run[at].position) {
				return
			}
		}
	}
	for _, entry := range p {
		if entry.key-low <= high-low && !visit(entry.position) {
			return
		}
	}
}
