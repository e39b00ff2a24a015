package embedded

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A slot points to the first byte of a value read from pebble. Its reader knows the
// length, which saves the cache miss of reading a slice's header.
type slot = atomic.Pointer[byte]

// A cache bounds the memory of values. They live in their readers' slots, so a hit
// is one load, and the cache empties the oldest slots when it is full.
type cache struct {
	mu           sync.Mutex
	budget       int
	used, pinned int
	queue        []cached
	documents    []slot // direct-mapped by number
}

type cached struct {
	slot  *slot
	value []byte
}

const valueOverhead = 64

func (c *cache) put(s *slot, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Store(&value[0])
	c.queue = append(c.queue, cached{s, value})
	c.used += cap(value) + valueOverhead
	for c.used+c.pinned > c.budget && len(c.queue) > 0 {
		oldest := c.queue[0]
		c.queue[0], c.queue = cached{}, c.queue[1:]
		oldest.slot.CompareAndSwap(&oldest.value[0], nil)
		c.used -= cap(oldest.value) + valueOverhead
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

// A cached document starts with its number and its record's length, in 4 bytes each.
const documentHeader = 8

func (c *cache) document(number uint32) []byte {
	first := c.documents[int(number)%len(c.documents)].Load()
	if first == nil {
		return nil
	}
	header := unsafe.Slice(first, documentHeader)
	if binary.LittleEndian.Uint32(header) != number {
		return nil
	}
	return unsafe.Slice(first, documentHeader+binary.LittleEndian.Uint32(header[4:]))[documentHeader:]
}

// putDocument takes a record that has room for the header before it.
func (c *cache) putDocument(number uint32, value []byte) {
	if len(value) < c.budget/16 {
		binary.LittleEndian.PutUint32(value, number)
		binary.LittleEndian.PutUint32(value[4:], uint32(len(value)-documentHeader))
		c.put(&c.documents[int(number)%len(c.documents)], value)
	}
}
