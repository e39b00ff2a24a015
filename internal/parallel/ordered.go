package parallel

import (
	"context"
	"iter"
)

// Map applies transform to the values of source on several goroutines and yields
// the results in source order, each as soon as it is ready. It reads about two
// values a worker ahead, and ends after the first error.
//
// Map never waits for source, which may be blocked on a pipe: after an early
// end, source is stopped when it next yields.
func Map[In, Out any](ctx context.Context, workers int, source iter.Seq2[In, error], transform func(In) (Out, error)) iter.Seq2[Out, error] {
	type job struct {
		in   In
		out  Out
		err  error
		done chan struct{}
	}
	return func(yield func(Out, error) bool) {
		parent := ctx
		ctx, cancel := context.WithCancel(parent)
		defer cancel()
		workers := Workers(workers)
		ordered, waiting := make(chan *job, 2*workers), make(chan *job, 2*workers+1)
		go func() {
			defer close(ordered)
			defer close(waiting)
			for in, err := range source {
				j := &job{in: in, err: err, done: make(chan struct{})}
				if !Send(ctx, ordered, j) || !Send(ctx, waiting, j) || err != nil {
					return
				}
			}
		}()
		for range workers {
			go func() {
				for j := range waiting {
					if j.err == nil && ctx.Err() == nil {
						j.out, j.err = transform(j.in)
					}
					close(j.done)
				}
			}()
		}
		for {
			j, more := Receive(ctx, ordered)
			if more {
				Receive(ctx, j.done)
			}
			// A source that watches the parent may end before the child hears of it.
			if err := parent.Err(); err != nil {
				var none Out
				yield(none, err)
				return
			}
			if !more || !yield(j.out, j.err) || j.err != nil {
				return
			}
		}
	}
}

// Send puts value on the channel, and reports false if ctx ended first.
func Send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// Receive takes a value from the channel, and reports false if it is closed or
// ctx ended first.
func Receive[T any](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}
