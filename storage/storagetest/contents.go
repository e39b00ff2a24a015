package storagetest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/storage"
)

func testModel(t *testing.T, b Backend) {
	store, m, _ := b.fresh(t)
	m.check(store)
	for round := range 24 {
		before := m.version
		m.commit(store, m.batch(m.random.IntN(50), m.random.IntN(3)*m.random.IntN(8)))
		_, removed, err := store.Changes(t.Context(), before)
		testkit.Must(t, err)
		for _, number := range m.removed[before.Removals:] {
			if !removed.Contains(number) {
				t.Fatalf("Changes since %v lacks %d", before, number)
			}
		}
		switch round {
		case 5:
			testkit.Must(t, store.Sync(t.Context()))
		case 11:
			testkit.Must(t, store.Compact(t.Context()))
		case 17:
			testkit.Must(t, store.Rebuild(t.Context()))
		}
		if round%6 == 5 {
			m.check(store)
		}
	}
	if bytes, err := store.Bytes(t.Context()); err != nil || bytes <= 0 && !b.Volatile {
		t.Errorf("Bytes = %d, %v", bytes, err)
	}
}

func testOddDocuments(t *testing.T, b Backend) {
	store, m, _ := b.fresh(t)
	const odd = "\x00'\"\\\n\t;--$1 %s <é\u2028😀>"
	now := time.Now()
	m.commit(store, m.batchOf(
		storage.Document{ID: odd, Text: odd, Scope: odd, Meta: map[string]string{odd: odd, "": ""}, Added: now},
		storage.Document{ID: "\x00", Added: time.Date(0, 1, 1, 0, 0, 0, 1, time.UTC)},
		storage.Document{ID: "late", Text: "\n", Added: time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.UTC)},
		storage.Document{ID: strings.Repeat("i", 4<<10), Meta: map[string]string{"k": strings.Repeat("\x00", 1<<20-8)}, Added: now},
		storage.Document{ID: "largest", Text: strings.Repeat(testkit.Words(1, 20_000), 600)[:64<<20], Added: now},
		storage.Document{ID: "after", Text: "the largest", Added: now.In(time.FixedZone("", 3600))},
	))
	m.checkDocuments(store)
	m.commit(store, &storage.Batch{Remove: []uint32{4}})
	m.check(store)
}

func testConflict(t *testing.T, b Backend) {
	store, m, config := b.fresh(t)
	m.commit(store, m.batch(5, 0))
	stale := m.version
	m.commit(store, m.batch(0, 1))
	wantError(t, "a commit after a removal", store.Commit(t.Context(), stale, m.batch(1, 0)), storage.ErrConflict)
	wantError(t, "a commit from the future", store.Commit(t.Context(), storage.Version{Next: 9, Removals: 1}, m.batch(1, 0)), storage.ErrConflict)

	stores := []storage.Store{store, store, store, store}
	if b.Shared {
		stores[2], stores[3] = b.open(t, config), b.open(t, config)
	}
	for range 5 {
		batches, failures := make([]*storage.Batch, len(stores)), make([]error, len(stores))
		var group sync.WaitGroup
		base := m.version
		for i := range stores {
			batches[i] = m.batch(3, 1)
			group.Go(func() { failures[i] = stores[i].Commit(t.Context(), base, batches[i]) })
		}
		group.Wait()
		winners := 0
		for i, err := range failures {
			if err == nil {
				winners++
				m.apply(batches[i])
			} else {
				wantError(t, "a commit that lost", err, storage.ErrConflict)
			}
		}
		if winners != 1 {
			t.Fatalf("%d commits on one version succeeded", winners)
		}
	}
	m.check(store)
}

func testTransaction(t *testing.T, b Backend) {
	store, m, _ := b.fresh(t)
	m.commit(store, m.batch(40, 3))
	for _, finish := range []bool{false, true} {
		tx, inside := begin(t, store), m.clone()
		inside.commit(tx, inside.batch(30, 10))
		inside.commit(tx, inside.batch(30, 10))
		wantError(t, "a stale commit in a transaction", tx.Commit(t.Context(), m.version, inside.batch(1, 0)), storage.ErrConflict)
		inside.check(tx)
		m.check(store)
		if finish {
			testkit.Must(t, tx.Finish(t.Context()))
			m = inside
		}
		tx.Abort()
		if !finish {
			m.allowGap(store)
		}
		m.check(store)
		_, err := tx.Version(t.Context())
		wantError(t, "a read after the end", err, storage.ErrClosed)
		wantError(t, "a commit after the end", tx.Commit(t.Context(), inside.version, inside.batch(1, 0)), storage.ErrClosed)
		wantError(t, "Finish after the end", tx.Finish(t.Context()), storage.ErrClosed)
		m.commit(store, m.batch(5, 1))
	}
	m.check(store)
}

// Readers inside and outside run all the while, and those outside see all or nothing.
func testLargeTransaction(t *testing.T, b Backend) {
	store, m, _ := b.fresh(t)
	m.commit(store, m.batch(20, 0))
	tx, before := begin(t, store), m.version
	const count = 5000
	after := storage.Version{Next: before.Next + count + 200, Removals: count * 9 / 10}
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for _, c := range []storage.Contents{store, tx, tx} {
		readers.Go(func() {
			for ; reading.Err() == nil; time.Sleep(20 * time.Millisecond) {
				records, err := c.Scan(t.Context(), before.Next, before.Next+50)
				version, failure := c.Version(t.Context())
				if err = errors.Join(err, failure); err != nil && (c == store || !errors.Is(err, storage.ErrClosed)) {
					t.Errorf("a read during a transaction: %v", err)
					return
				} else if c == store && version != after && (version != before || len(records) > 0) {
					t.Errorf("a reader saw %d new records, and then version %v", len(records), version)
					return
				}
			}
		})
	}
	m.commit(tx, m.batch(count, 0))
	m.commit(tx, m.batch(200, int(after.Removals)))
	testkit.Must(t, tx.Finish(t.Context()))
	stop()
	m.check(store)
}

func testWritersWait(t *testing.T, b Backend) {
	store, m, config := b.fresh(t)
	other := store
	if b.Shared {
		other = b.open(t, config)
	}
	for _, finish := range []bool{true, false} {
		tx, base, late := begin(t, store), m.version, m.batch(2, 0)
		result := make(chan error, 1)
		go func() { result <- other.Commit(t.Context(), base, late) }()
		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := other.Begin(brief)
		cancel()
		wantError(t, "a second Begin", err, context.DeadlineExceeded)
		if len(result) > 0 {
			t.Fatalf("a commit did not wait for a transaction: %v", <-result)
		}
		if finish {
			m.commit(tx, m.batch(3, 0))
			testkit.Must(t, tx.Finish(t.Context()))
			wantError(t, "the commit that waited", <-result, storage.ErrConflict)
		} else {
			tx.Abort()
			testkit.Must(t, <-result)
			m.apply(late)
		}
	}
	m.check(other)
}

func testCancelAndClose(t *testing.T, b Backend) {
	store, m, _ := b.fresh(t)
	m.commit(store, m.batch(3, 0))
	refused := func(ctx context.Context, want error) {
		_, err := store.Version(ctx)
		wantError(t, "Version", err, want)
		_, err = store.Scan(ctx, 0, 3)
		wantError(t, "Scan", err, want)
		wantError(t, "Fetch", store.Fetch(ctx, []uint32{0}, make([]storage.Document, 1)), want)
		wantError(t, "Buckets", store.Buckets(ctx, m.someBuckets(nil), 1, new(storage.Members)), want)
		wantError(t, "Commit", store.Commit(ctx, m.version, m.batch(1, 0)), want)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	refused(cancelled, context.Canceled)
	m.check(store)

	testkit.Must(t, store.Close())
	refused(t.Context(), storage.ErrClosed)
	_, err := store.Begin(t.Context())
	wantError(t, "Begin", err, storage.ErrClosed)
	wantError(t, "a second Close", store.Close(), storage.ErrClosed)
}
