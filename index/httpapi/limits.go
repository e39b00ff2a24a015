package httpapi

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// What things cost in memory, in bytes.
const (
	requestCost = 112 << 10 // a stream's buffers and goroutines
	bodyCost    = 3         // for each byte read: the growing buffer, and its decoded copy
	workCost    = 14        // for each byte worked on: shingles, sets, the batch for the disk
	itemCost    = 1 << 10   // a document in a batch, beside its text
	hitCost     = 4 << 10   // a hit of usual length
)

// limits share out Options.Memory. Bytes that wait for a client and bytes that are
// worked on have a pool each, so that a slow client holds only what it has sent.
type limits struct {
	requests int
	body     int64
	hits     int // in one answer

	waiting, working pool
	// scans lets the queries that read the whole index, or hold very many hits, run
	// one at a time. Each uses all cores.
	scans pool
	// batches lets streams write one at a time.
	batches pool
	// leastRead is the share of working that a read takes, as the size of the
	// documents that it will meet is not known beforehand.
	leastRead int64
}

const bodyShare, leastMemory = 32, 1 << 20

func (l *limits) init(options Options) {
	memory := cmp.Or(options.Memory, DefaultMemory)
	l.body = cmp.Or(options.MaxBody, memory/bodyShare)
	l.requests = cmp.Or(options.MaxRequests, int(min(max(memory/6/requestCost, 32), 4096)))
	l.hits = int(min(memory/hitCost, 1<<30))
	l.waiting.init(memory / 3)
	l.working.init(memory / 2)
	l.scans.init(1)
	l.batches.init(1)
	l.leastRead = l.working.size / int64(max(16, 4*runtime.GOMAXPROCS(0)))
}

// A pool is a number of bytes to lend, first come first served.
type pool struct {
	free *semaphore.Weighted
	size int64
	used atomic.Int64
}

func (p *pool) init(size int64) { p.free, p.size = semaphore.NewWeighted(size), size }

// A lease is one holder's part of a pool.
type lease struct {
	pool *pool
	held int64
}

// grow takes n more bytes, or all that the pool has if that is less. It gives
// errBusy if they are not free within patience.
func (l *lease) grow(ctx context.Context, n int64, patience time.Duration) error {
	if n = min(n, l.pool.size-l.held); n <= 0 {
		return nil
	}
	if !l.pool.free.TryAcquire(n) {
		wait, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if l.pool.free.Acquire(wait, n) != nil {
			return cmp.Or(ctx.Err(), error(errBusy))
		}
	}
	l.held += n
	l.pool.used.Add(n)
	return nil
}

func (l *lease) release() {
	if l.held > 0 {
		l.pool.used.Add(-l.held)
		l.pool.free.Release(l.held)
		l.held = 0
	}
}
