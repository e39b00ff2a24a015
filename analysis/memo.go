package analysis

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
	if m, ok := a.memos.Get().(*memo); ok {
		return m
	}
	return &memo{filters: a.words}
}

// filter returns the filtered word, valid until the next call, and its hash.
func (m *memo) filter(word []byte, hash uint64) ([]byte, uint64) {
	if m.slots == nil || len(m.words) > 32*rememberedWords {
		m.slots, m.words = make([]answer, rememberedWords), nil
	}
	slot := &m.slots[hash%rememberedWords]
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
