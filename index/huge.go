package index

import (
	"context"
	"slices"
	"sync"

	"github.com/simidx/simidx/storage"
)

// hugeText is the length from which one text's time and memory need care.
const hugeText = 8 << 20

// hugeTurn lets one goroutine of the process at a time work on a huge text, which needs several
// times its size, so that memory does not grow with the number of cores.
var hugeTurn sync.Mutex

// takeTurn waits if any of the records is huge, and returns what ends the turn.
func takeTurn(records []storage.Record) (done func()) {
	if !slices.ContainsFunc(records, func(r storage.Record) bool { return len(r.Text) > hugeText }) {
		return func() {}
	}
	hugeTurn.Lock()
	return hugeTurn.Unlock
}

// promptly runs work on a text, which may take seconds that cannot be cut short if
// the text is huge. Then it returns when ctx ends, and leaves work to finish unseen.
func promptly(ctx context.Context, length int, work func() error) error {
	if length <= hugeText {
		return work()
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
