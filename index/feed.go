package index

import (
	"context"
	"iter"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simidx/simidx/internal/parallel"
)

// linger is how long a batch that is not full waits for more documents.
const linger = 5 * time.Millisecond

// itemBytes is the length of text that takes as much memory, with its shingles, as an item.
const itemBytes = 256

type batch struct {
	items    []item
	shingles []uint64 // of all the items
	bytes    int64
}

// A feed cuts a stream into batches that fit in the processor's cache.
type feed struct {
	mostItems             int
	mostBytes, firstBytes int64
	budget                int64
	inFlight              *semaphore.Weighted // bytes of text, so that huge documents go one at a time
	spare                 chan *batch

	mu         sync.Mutex
	filling    *batch
	usualItems int
	readBytes  int64
}

func newFeed(x *Index) *feed {
	f := &feed{mostItems: 256 * x.options.Workers, mostBytes: int64(160<<10) * int64(x.options.Workers), budget: x.share(inFlightShare) + 1}
	f.mostBytes = min(f.mostBytes, max(f.budget/6, 64<<10))
	if f.firstBytes = f.mostBytes / 4; x.store.Remote() {
		f.mostItems, f.mostBytes, f.firstBytes = 2048, 4<<20, 4<<20
	}
	f.inFlight, f.spare = semaphore.NewWeighted(f.budget), make(chan *batch, 2*x.options.Workers+4)
	return f
}

func (f *feed) release(b *batch) {
	f.inFlight.Release(min(b.bytes, f.budget))
	if b.bytes > hugeText {
		*b = batch{}
		return
	}
	*b = batch{items: b.items[:0], shingles: b.shingles[:0]}
	select {
	case f.spare <- b:
	default:
	}
}

// add puts a document in the batch that is filling, and returns that if it is full.
func (f *feed) add(document *Document, started chan<- struct{}) *batch {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.filling == nil {
		select {
		case f.filling = <-f.spare:
		default:
			f.filling = &batch{items: make([]item, 0, f.usualItems)}
		}
		select {
		case started <- struct{}{}:
		default:
		}
	}
	b := f.filling
	b.items = append(b.items, item{})
	b.items[len(b.items)-1].Document = *document
	if b.bytes += int64(len(document.Text)) + itemBytes; len(b.items) < f.mostItems && b.bytes < f.fullBytes() {
		return nil
	}
	f.readBytes += b.bytes
	f.filling, f.usualItems = nil, min(len(b.items)*5/4, f.mostItems)
	return b
}

// fullBytes starts low, so that a short stream gets going sooner and touches less memory.
func (f *feed) fullBytes() int64 {
	const growthAfter = 24 << 20
	if f.readBytes < growthAfter {
		return f.firstBytes
	}
	return f.mostBytes
}

func (f *feed) takeFilling() (b *batch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, f.filling = f.filling, nil
	return b
}

// batches reads documents on a goroutine of its own, as that may block while a
// batch is due. No batch overtakes another: the reader starts none before its full
// one is received.
func (f *feed) batches(ctx context.Context, documents iter.Seq2[Document, error]) iter.Seq2[*batch, error] {
	return func(yield func(*batch, error) bool) {
		full, started, ended := make(chan *batch), make(chan struct{}, 1), make(chan error, 1)
		go func() {
			ended <- guard("the stream of documents", func() error {
				for document, err := range documents {
					if err != nil {
						return err
					}
					if b := f.add(&document, started); b != nil {
						parallel.Send(ctx, full, b)
					}
					if err := ctx.Err(); err != nil {
						return err
					}
				}
				return nil
			})
		}()
		pass := func(b *batch) bool {
			return b == nil || f.inFlight.Acquire(ctx, min(b.bytes, f.budget)) == nil && yield(b, nil)
		}
		due := time.NewTimer(linger)
		defer due.Stop()
		for going := true; going; {
			select {
			case <-started:
				due.Reset(linger)
			case <-due.C:
				going = pass(f.takeFilling())
			case b := <-full:
				due.Stop()
				going = pass(b)
				due.Reset(linger)
			case err := <-ended:
				if going = false; pass(f.takeFilling()) && err != nil {
					yield(nil, err)
				}
			case <-ctx.Done():
				going = false
			}
		}
	}
}
