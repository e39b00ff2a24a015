// Package index is a durable near-duplicate search index to embed in a program.
//
// An [Index] holds each [Document] under its id. The similarity of two documents
// is the exact Jaccard index of their shingle sets. [Index.Query] finds the
// documents like a text, [Index.Admit] stores one only if it has no near-duplicate,
// and [Index.Ingest] does that for a stream.
//
// Every score is exact, and nothing below a threshold is returned. At least 99%
// of the pairs just above a threshold are found, and more of those well above it.
//
// A call that returned nil is on disk, and a crash never leaves one half applied.
// A write that failed or was cancelled may have happened: it is safe to repeat.
// All methods are safe for concurrent use.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/embedded"
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound = errors.New("no such document")
	ErrExists   = errors.New("id is taken")
	ErrInvalid  = errors.New("invalid input")
	ErrSettings = errors.New("analysis settings differ")
	ErrNoIndex  = storage.ErrNoIndex
	ErrLocked   = storage.ErrLocked
	ErrReadOnly = storage.ErrReadOnly
	ErrDamaged  = storage.ErrDamaged
	ErrTooNew   = storage.ErrTooNew
	ErrClosed   = storage.ErrClosed
)

// Defaults for the zero values in [Options].
const (
	DefaultMemory = 1 << 30
	DefaultWait   = 30 * time.Second
)

// Options say how to open an index. The zero value is safe.
type Options struct {
	// Shingle is "word:N" or "char:N", and word:3 by default. It and Filters are
	// stored when an index is made. Later the stored values apply, and others are
	// refused with [ErrSettings].
	Shingle string
	Filters []analysis.Filter
	// LoadFilter makes a stored filter that Filters lacks. Package analysis/filters
	// has one for all that come with simidx.
	LoadFilter func(analysis.Spec) (analysis.Filter, error)

	// ReadOnly opens an existing index together with any number of other readers.
	ReadOnly bool
	// MustExist gives [ErrNoIndex] in place of a new index.
	MustExist bool
	// Wait bounds the wait for another process that has the index. Below zero
	// there is none. OnWait is called when such a wait begins.
	Wait   time.Duration
	OnWait func()

	// Memory is about the most bytes that the index holds.
	Memory int64
	// Workers is how many cores one call may use; zero means all. No result depends on it.
	Workers int
	// Backend opens other storage than a folder, as postgres.Open does.
	Backend storage.Opener
}

// An Index is a set of documents, searchable by similarity.
type Index struct {
	contents storage.Contents // the store, or a transaction on it
	store    storage.Store
	options  Options
	analyst

	inTransaction, throwaway bool

	turn        chan struct{} // holds a token while a decision loop runs
	writes      writeQueue
	frequencies frequencies
}

// Open opens the index in a folder, and makes it if it is missing. Only one
// process at a time has an index open for writing.
func Open(ctx context.Context, location string, options Options) (*Index, error) {
	if options.Backend != nil {
		return open(ctx, location, options)
	}
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		return nil, fmt.Errorf("%w: an index at a %q address needs Options.Backend", ErrInvalid, scheme)
	} else if location == "" {
		return nil, fmt.Errorf("%w: the index's folder has no name", ErrInvalid)
	}
	options.Backend = embedded.Open
	return open(ctx, location, options)
}

// OpenThrowaway opens an empty index that lasts until Close. It touches the disk
// only once it outgrows Options.Memory.
func OpenThrowaway(ctx context.Context, options Options) (*Index, error) {
	options.Backend, options.ReadOnly = embedded.Throwaway, false
	x, err := open(ctx, "", options)
	if err == nil {
		x.throwaway = true
	}
	return x, err
}

// How Options.Memory is shared, in percent. The rest is for documents in flight.
const (
	storeShare      = 73
	postingsShare   = 25
	referencesShare = 50
	crowdShare      = 10
	inFlightShare   = 3
	workersShare    = 25 // at most, out of the store's: no result depends on that one
)

// workerBytes is about what one worker has in hand.
const workerBytes = 8 << 20

func open(ctx context.Context, location string, options Options) (*Index, error) {
	if options.Memory < 0 || options.Workers < 0 {
		return nil, fmt.Errorf("%w: memory and workers cannot be negative", ErrInvalid)
	}
	options.Memory, options.Workers = cmp.Or(options.Memory, DefaultMemory), parallel.Workers(options.Workers)
	x := &Index{options: options, turn: make(chan struct{}, 1)}
	store, err := options.Backend(ctx, storage.Config{
		Location: location, ReadOnly: options.ReadOnly, MustExist: options.MustExist || options.ReadOnly,
		Memory: x.share(storeShare) - min(workerBytes*int64(options.Workers), x.share(workersShare)), Workers: options.Workers,
		Wait: max(cmp.Or(options.Wait, DefaultWait), 0), OnWait: options.OnWait,
		Negotiate: x.negotiate,
	})
	if err != nil {
		return nil, err
	}
	x.store, x.contents = store, store
	return x, nil
}

func (x *Index) share(percent int64) int64 { return x.options.Memory * percent / 100 }

// sameAnalysis returns options for another index whose documents compare with x's.
func (x *Index) sameAnalysis() Options {
	return Options{Shingle: x.shingler.String(), Filters: x.shingler.Analyzer.Filters(), Memory: x.options.Memory, Workers: x.options.Workers}
}

// Close finishes pending upkeep and frees the index for other processes. What
// was acknowledged is safe without it.
func (x *Index) Close() error {
	if x.inTransaction {
		return fmt.Errorf("%w: a transaction ends when its function returns, not with Close", ErrInvalid)
	}
	return x.store.Close()
}

// Shingler returns the index's analysis, for comparing other texts as it does.
func (x *Index) Shingler() minhash.Shingler { return x.shingler }

// Stats describe an index.
type Stats struct {
	Documents int   `json:"documents"`
	Bytes     int64 `json:"bytes"` // on disk
	Settings
}

// String sums up the stats on one line.
func (s Stats) String() string {
	return fmt.Sprintf("%d documents in %d bytes, %v", s.Documents, s.Bytes, s.Settings)
}

// Stats returns the index's size and settings.
func (x *Index) Stats(ctx context.Context) (Stats, error) {
	version, err := x.contents.Version(ctx)
	if err != nil {
		return Stats{}, err
	}
	bytes, err := x.store.Bytes(ctx)
	return Stats{Documents: int(version.Next - version.Removals), Bytes: bytes, Settings: x.settings()}, err
}

// Transaction runs work so that all its writes through tx count at once, when it
// returns nil, or not at all, even after a crash. They may be larger than memory.
// Other writers wait meanwhile, so work must not write through x.
//
// Upkeep comes before the last small write, so a program may exit right after it,
// and hardly ever die with the writes counted.
func (x *Index) Transaction(ctx context.Context, work func(tx *Index) error) error {
	if x.inTransaction {
		return fmt.Errorf("%w: transactions do not nest", ErrInvalid)
	}
	return x.alone(ctx, func(tx *Index) error {
		if err := work(tx); err != nil {
			return err
		} else if store, ok := x.store.(storage.Settler); ok {
			return store.Settle(ctx)
		}
		return nil
	})
}

// alone runs work while no other writer can commit.
func (x *Index) alone(ctx context.Context, work func(tx *Index) error) error {
	if x.inTransaction {
		return work(x)
	}
	transaction, err := x.store.Begin(ctx)
	if err != nil {
		return err
	}
	defer transaction.Abort()
	tx := &Index{
		contents: transaction, store: x.store, options: x.options, analyst: x.analyst,
		inTransaction: true, throwaway: x.throwaway, turn: make(chan struct{}, 1),
	}
	if err := work(tx); err != nil {
		return err
	}
	return transaction.Finish(ctx)
}

// sync makes the commits so far durable. A transaction does that when it ends.
func (x *Index) sync(ctx context.Context) error {
	if x.inTransaction {
		return nil
	}
	return x.store.Sync(ctx)
}
