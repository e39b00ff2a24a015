package recommend

import "slices"

// scored is a user, item, document or term, by number.
type scored struct {
	at    int32
	score float64
}

// before orders by score, and ties by number so that results are repeatable.
func (s scored) before(other scored) bool {
	return s.score > other.score || s.score == other.score && s.at < other.at
}

// best keeps the top entries of a stream. They are a heap with the worst at its root.
type best struct {
	limit   int
	entries []scored
}

func (b *best) reset(limit int) {
	b.limit, b.entries = limit, b.entries[:0]
}

func (b *best) offer(at int32, score float64) {
	if len(b.entries) < b.limit || score >= b.entries[0].score {
		b.insert(scored{at, score})
	}
}

func (b *best) insert(entry scored) {
	heap, hole := b.entries, 0
	switch {
	case len(heap) < b.limit:
		hole, heap = len(heap), append(heap, entry)
		b.entries = heap
		for ; hole > 0 && heap[(hole-1)/2].before(entry); hole = (hole - 1) / 2 {
			heap[hole] = heap[(hole-1)/2]
		}
	case entry.before(heap[0]):
		for child := 1; child < len(heap); hole, child = child, 2*child+1 {
			if child+1 < len(heap) && heap[child].before(heap[child+1]) {
				child++
			}
			if heap[child].before(entry) {
				break
			}
			heap[hole] = heap[child]
		}
	default:
		return
	}
	heap[hole] = entry
}

// sorted returns a copy of the entries, best first.
func (b *best) sorted() []scored {
	entries := slices.Clone(b.entries)
	slices.SortFunc(entries, func(x, y scored) int {
		if x.before(y) {
			return -1
		}
		return 1
	})
	return entries
}
