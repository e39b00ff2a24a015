package analysis

import "github.com/simidx/simidx/internal/memory"

// A memo remembers what the word filters made of each word, by its hash. Few
// words make up most text, so a stemmer runs for a small share of the tokens.
type memo struct {
	filters []WordFilter
	slots   []answer // direct-mapped: a newer word evicts an older one
	words   []byte
}

type answer struct {
	from, to   uint64
	start, end uint32 // in memo.words
}

func (a *Analyzer) memo() *memo {
	m, ok := a.memos.Get().(*memo)
	if !ok || len(m.words) > 32*rememberedWords {
		m = &memo{filters: a.words}
	}
	return m
}

func (m *memo) slot(hash uint64) *answer {
	if m.slots == nil {
		m.slots = make([]answer, rememberedWords)
	}
	return &m.slots[hash%rememberedWords]
}

// appendHashes appends the hashes of a chunk's filtered words.
func (m *memo) appendHashes(dst []uint64, c *chunk) []uint64 {
	hashes := c.hashes()
	var ahead [64]*uint32
	for i, hash := range hashes {
		if i%len(ahead) == 0 {
			next := hashes[i:min(i+len(ahead), len(hashes))]
			for j, hash := range next {
				ahead[j] = &m.slot(hash).start
			}
			memory.Prefetch(ahead[:len(next)])
		}
		slot := m.slot(hash)
		if slot.from != hash {
			m.filter(c.word(i), hash)
		}
		if slot.end > slot.start {
			dst = append(dst, slot.to)
		}
	}
	return dst
}

// filter returns the filtered word, valid until the next call, and its hash.
func (m *memo) filter(word []byte, hash uint64) ([]byte, uint64) {
	slot := m.slot(hash)
	if slot.from != hash {
		filtered := string(word)
		for _, filter := range m.filters {
			if filtered = filter.Word(filtered); filtered == "" {
				break
			}
		}
		start := len(m.words)
		m.words = append(m.words, filtered...)
		*slot = answer{from: hash, to: Hash(filtered), start: uint32(start), end: uint32(len(m.words))}
	}
	return m.words[slot.start:slot.end], slot.to
}
