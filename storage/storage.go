// Package storage answers one question: where are documents and buckets kept?
//
// [Store] is shaped in batches, so that it suits SQL as well as pebble. It holds
// no search logic. Applications use package index, and come here only to write a
// back end, which storagetest then checks.
package storage

import (
	"context"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/lsh"
)

// A Document is a text with its labels.
type Document struct {
	ID    string            `json:"id"`
	Text  string            `json:"text"`
	Added time.Time         `json:"added"` // set when it is stored, unless given
	Scope string            `json:"scope"` // documents in different scopes never match
	Meta  map[string]string `json:"meta"`
}

// A Record is a stored document. Numbers are given out in order from zero, and
// never again; a record never changes.
type Record struct {
	Number uint32
	Document
}

// Each document has one key in each table. The first tables are the trees of the
// forest; the last two are only ever searched at full depth.
const (
	TextTable = lsh.Trees + iota // a hash of the scope and all the shingles
	IDTable                      // a hash of the id
	Tables
)

// An Entry is all that is derived from a document.
type Entry struct {
	Keys   [Tables]uint64
	Sketch lsh.Sketch
}

// A Bucket names the keys of a table within lsh.Bucket(Key, Depth).
type Bucket struct {
	Key          uint64
	Table, Depth uint8
}

// Members are the answer to [Store.Buckets]: one list of numbers for each bucket.
type Members struct {
	Numbers []uint32
	Ends    []int // bucket i's list ends before Numbers[Ends[i]]
}

// Of returns the list of bucket i.
func (m *Members) Of(i int) []uint32 {
	if i == 0 {
		return m.Numbers[:m.Ends[0]]
	}
	return m.Numbers[m.Ends[i-1]:m.Ends[i]]
}

// A Version names the state of a store. The zero value is the empty store.
type Version struct {
	Next     uint32 // the number that the next document gets
	Removals uint32 // how many documents were ever removed
}

// A Batch is one atomic change.
type Batch struct {
	Documents []*Document // numbered from the version's Next
	Entries   []*Entry    // one for each document
	Remove    []uint32    // distinct and stored, or among those that this batch adds
}

// After returns the version that follows a commit of the batch on base.
func (b *Batch) After(base Version) Version {
	return Version{Next: base.Next + uint32(len(b.Documents)), Removals: base.Removals + uint32(len(b.Remove))}
}

// Contents is what a store and its transactions both offer. All methods are safe
// for concurrent use. Reads see every commit that has returned, and never a
// removed document.
type Contents interface {
	Version(ctx context.Context) (Version, error)
	// Buckets overwrites members with up to limit documents of each bucket. At
	// full depth those are the lowest numbers, in order; otherwise any.
	Buckets(ctx context.Context, buckets []Bucket, limit int, members *Members) error
	// Sketches fills in the sketch of each number. That of a removed document is
	// arbitrary.
	Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error
	// Fetch fills in the document of each number, or the zero Document if there
	// is none. Numbers may repeat.
	Fetch(ctx context.Context, numbers []uint32, documents []Document) error
	// Scan returns, in order, the first records with from <= Number < to. It
	// stops after a few megabytes, and returns none only if there are none.
	Scan(ctx context.Context, from, to uint32) ([]Record, error)
	// Changes returns the current version and the numbers removed after since,
	// perhaps with some removed earlier. The additions are those from since.Next.
	Changes(ctx context.Context, since Version) (Version, *roaring.Bitmap, error)
	// Commit applies a batch if the version is still base, and otherwise returns
	// ErrConflict. It keeps no reference to the batch.
	Commit(ctx context.Context, base Version, batch *Batch) error
	// Audit checks the store's own structures, and sums the stored entries of all
	// documents for comparison with those derived afresh.
	Audit(ctx context.Context) (Checksum, error)
}

// A Store keeps one index.
type Store interface {
	Contents
	// Sync returns once every commit that has returned is durable.
	Sync(ctx context.Context) error
	// Begin waits for other writers, and then keeps them waiting.
	Begin(ctx context.Context) (Transaction, error)
	// Rebuild derives all entries again from the documents.
	Rebuild(ctx context.Context) error
	// Compact gives back the space of removed documents.
	Compact(ctx context.Context) error
	// Bytes returns the space in use.
	Bytes(ctx context.Context) (int64, error)
	// Remote reports whether each call costs a round trip, so that large batches pay.
	Remote() bool
	Close() error
}

// A Settler is a store whose Close has work to do, which can be done beforehand.
type Settler interface {
	Settle(ctx context.Context) error
}

// A Transaction makes any number of commits count all at once or not at all,
// crashes included. Nobody else sees them before Finish.
type Transaction interface {
	Contents
	// Finish makes the commits visible and durable.
	Finish(ctx context.Context) error
	// Abort undoes the commits. After Finish it does nothing.
	Abort()
}

// An Analysis is how an index derives entries.
type Analysis struct {
	// Settings are stored when the index is made, and never change.
	Settings string
	// Fingerprint names the code behind Derive. A store whose entries have another
	// one must not answer from them: it rebuilds them first.
	Fingerprint string
	// Derive is safe for concurrent use.
	Derive func(*Document, *Entry)
}

// Config is what a back end is opened with.
type Config struct {
	Location  string
	ReadOnly  bool
	MustExist bool          // always set with ReadOnly
	Memory    int64         // bytes that the store may hold
	Workers   int           // zero means all cores
	Wait      time.Duration // how long to wait for another process's lock
	OnWait    func()        // called, if not nil, when such a wait begins
	// Negotiate is given what is stored, or empty strings for a new index. On an
	// error nothing may be changed or created.
	Negotiate func(settings, fingerprint string) (Analysis, error)
}

// An Opener opens a back end.
type Opener func(ctx context.Context, config Config) (Store, error)

// Errors that back ends wrap.
var (
	ErrConflict = errors.New("the index changed")
	ErrNoIndex  = errors.New("no index")
	ErrLocked   = errors.New("index is in use")
	ErrReadOnly = errors.New("index is open read-only")
	ErrDamaged  = errors.New("index is damaged")
	ErrTooNew   = errors.New("index was made by a newer simidx")
	ErrClosed   = errors.New("index is closed")
)
