package embedded

import (
	"sync"
	"sync/atomic"
)

// A blob is a value read from pebble.
type blob struct {
	data   []byte
	number uint32 // of a document
}

type slot = atomic.Pointer[blob]

// A cache bounds the memory of blobs. They live in their readers' slots, so a hit
// is one load, and the cache empties the oldest slots when it is full.
type cache struct {
	mu           sync.Mutex
	budget       int
	used, pinned int
	queue        []cached
	documents    []slot // direct-mapped by number
}

type cached struct {
	slot *slot
	blob *blob
}

const blobOverhead = 96

func (c *cache) put(s *slot, b *blob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Store(b)
	c.queue = append(c.queue, cached{s, b})
	c.used += cap(b.data) + blobOverhead
	for c.used+c.pinned > c.budget && len(c.queue) > 0 {
		oldest := c.queue[0]
		c.queue[0], c.queue = cached{}, c.queue[1:]
		oldest.slot.CompareAndSwap(oldest.blob, nil)
		c.used -= cap(oldest.blob.data) + blobOverhead
	}
}

// pin reserves bytes that are never evicted, and reports whether they fit. A
// negative size gives them back.
func (c *cache) pin(size int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if size > 0 && c.pinned+size > c.budget/8*7 {
		return false
	}
	c.pinned += size
	return true
}

func (c *cache) document(number uint32) *slot { return &c.documents[int(number)%len(c.documents)] }
