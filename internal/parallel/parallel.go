// Package parallel spreads work over goroutines without changing its result.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers turns a requested worker count into a usable one: zero means all cores.
func Workers(requested int) int {
	if requested > 0 {
		return requested
	}
	return runtime.GOMAXPROCS(0)
}

// For calls do for each i in [0, n) on at most workers goroutines, the caller's
// among them. worker is below Workers(workers) and names the goroutine, so that
// do can keep scratch space. The first error, or the end of ctx, stops the rest.
func For(ctx context.Context, workers, n int, do func(worker, i int) error) error {
	var (
		next    atomic.Int64
		failure atomic.Pointer[error]
		group   sync.WaitGroup
	)
	work := func(worker int) {
		for failure.Load() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			err := ctx.Err()
			if err == nil {
				err = do(worker, i)
			}
			if err != nil {
				first := err
				failure.CompareAndSwap(nil, &first)
			}
		}
	}
	for worker := 1; worker < min(Workers(workers), n); worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
