package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
)

func TestQueryTakesThreeRoundTrips(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		address, _ := server.NewIndex(t)
		documents := unrelated(0, 20)
		documents[1].Text = documents[0].Text + " more"
		testkit.Must(t, open(t, address, index.Options{}).Add(t.Context(), documents...))
		p := newProxy(t, address)
		x := open(t, p.address, index.Options{ReadOnly: true})
		// The first prepares its statements, and the last finds its connection idle.
		for _, idle := range []time.Duration{0, 0, 1100 * time.Millisecond} {
			time.Sleep(idle)
			before := p.trips.Load()
			result, err := x.Query(t.Context(), documents[0].Text, index.QueryOptions{})
			if trips := p.trips.Load() - before; err != nil || len(result.Hits) != 2 || trips < 1 || trips > 3 {
				t.Errorf("%d hits (%v) in %d round trips, want 2 in at most 3", len(result.Hits), err, trips)
			}
		}
	})
}

// The k-th round trip is cut, for every k, before and after the server acts on it.
// Meanwhile another writer moves the version on, so that it tells nothing.
func TestEveryCutConnectionIsSurvived(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		address, _ := server.NewIndex(t)
		ctx, p := t.Context(), newProxy(t, address)
		other, x := open(t, address, index.Options{Wait: -1}), open(t, p.address, index.Options{})
		var next, stored atomic.Int64
		fresh := func() index.Document { return unrelated(int(next.Add(1)), 1)[0] }
		p.onCut = func() {
			if err := other.Add(ctx, fresh()); err == nil {
				stored.Add(1)
			} else if !errors.Is(err, index.ErrLocked) {
				t.Error(err)
			}
		}
		admit := func(x *index.Index, d index.Document) error {
			// Unchanged would mean that the commit was not known for its own.
			outcome, err := x.Admit(ctx, d, index.AdmitOptions{})
			if err == nil && outcome.Status != index.Stored {
				err = fmt.Errorf("%s was %v", d.ID, outcome.Status)
			}
			return err
		}
		for _, loseAnswer := range []bool{false, true} {
			p.loseAnswer.Store(loseAnswer)
			for k := int64(1); ; k++ {
				p.cutAt.Store(p.trips.Load() + k)
				a, b := fresh(), fresh()
				err := errors.Join(admit(x, a), x.Transaction(ctx, func(tx *index.Index) error { return errors.Join(admit(tx, b), tx.Delete(ctx, a.ID)) }))
				if stored.Add(1); err != nil {
					t.Fatalf("with round trip %d cut (answer lost: %v): %v", k, loseAnswer, err)
				} else if p.cutAt.Swap(0) > p.trips.Load() {
					break
				}
			}
		}
		wantDocuments(t, x, int(stored.Load()))
	})
}

func TestLockOutlivesItsLeaseOnlyWhileItsHolderLives(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		t.Parallel()
		address, _ := server.NewIndex(t)
		ctx, p := t.Context(), newProxy(t, address)
		x, other := open(t, p.address, index.Options{}), open(t, address, index.Options{Wait: 12 * time.Second})
		err := x.Transaction(ctx, func(tx *index.Index) error {
			testkit.Must(t, tx.Add(ctx, unrelated(0, 5)...))
			if err := other.Add(ctx, unrelated(10, 1)...); !errors.Is(err, index.ErrLocked) {
				t.Errorf("a write during a long transaction: %v", err)
			}
			p.down.Store(true)
			testkit.Must(t, open(t, address, index.Options{}).Add(ctx, unrelated(20, 2)...))
			p.down.Store(false)
			if d, err := tx.Get(ctx, "20"); err == nil || errors.Is(err, index.ErrNotFound) {
				t.Errorf("a transaction that lost its lock still reads: %q, %v", d.ID, err)
			}
			return nil
		})
		if err == nil {
			t.Error("a transaction that lost its lock was finished")
		}
		wantDocuments(t, x, 2)
	})
}

func TestCancelEndsTheRetries(t *testing.T) {
	address, _ := databases.Postgres.NewIndex(t)
	p := newProxy(t, address)
	x := open(t, p.address, index.Options{})
	p.down.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := x.Get(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Get with the server away = %v", err)
	}
}

// TestKilledNode kills the process in SIMIDX_TEST_COCKROACH_PID, which must be the
// first of three nodes in the address, with every range replicated.
func TestKilledNode(t *testing.T) {
	pid, err := strconv.Atoi(os.Getenv("SIMIDX_TEST_COCKROACH_PID"))
	if err != nil || pid <= 1 {
		t.Skip("SIMIDX_TEST_COCKROACH_PID is not set")
	}
	node, err := os.FindProcess(pid)
	testkit.Must(t, err)
	address, _ := databases.Cockroach.NewIndex(t)
	heldAddress, _ := databases.Cockroach.NewIndex(t)
	ctx, held := t.Context(), open(t, heldAddress, index.Options{})

	const writers, groups, run = 3, 240, 12
	var mu sync.Mutex
	var killed time.Time
	var longestGap time.Duration
	admitted, outcomes, last := map[string]bool{}, 0, time.Now()
	acknowledge := func(o index.Outcome) error {
		mu.Lock()
		defer mu.Unlock()
		if o.Kept() {
			admitted[o.ID] = true
		}
		if !killed.IsZero() {
			longestGap = max(longestGap, time.Since(last))
		}
		last = time.Now()
		if outcomes++; outcomes == writers*groups/4 {
			killed = last
			return node.Kill()
		}
		return nil
	}
	ingest := func(x *index.Index, writer int) {
		for first := 0; first < groups; first += run {
			copies := unrelated((first+writer*groups/writers)%groups/run*run, run)
			for i := range copies {
				copies[i].ID, copies[i].Text = fmt.Sprint(copies[i].ID, " by ", writer), fmt.Sprint(copies[i].Text, " own", writer)
			}
			for _, err := range x.Ingest(ctx, index.Values(copies...), index.IngestOptions{OnDurable: acknowledge}) {
				if err != nil {
					t.Errorf("writer %d: %v", writer, err)
					return
				}
			}
		}
	}
	// A transaction on another index lasts through it all.
	testkit.Must(t, held.Transaction(ctx, func(tx *index.Index) error {
		err := tx.Add(ctx, unrelated(0, 10)...)
		var group sync.WaitGroup
		for writer := range writers {
			x := open(t, address, index.Options{Wait: 2 * time.Minute})
			group.Go(func() { ingest(x, writer) })
		}
		group.Wait()
		return errors.Join(err, tx.Add(ctx, unrelated(10, 10)...))
	}))
	t.Logf("the longest pause after the kill was %v", longestGap)
	if killed.IsZero() || len(admitted) != groups || outcomes != writers*groups {
		t.Fatalf("%d admitted in %d outcomes, want %d in %d", len(admitted), outcomes, groups, writers*groups)
	}
	x := open(t, address, index.Options{})
	for d, err := range x.Documents(ctx) {
		testkit.Must(t, err)
		delete(admitted, d.ID)
	}
	if len(admitted) > 0 {
		t.Errorf("acknowledged and lost: %v", admitted)
	}
	wantDocuments(t, x, groups)
	wantDocuments(t, held, 20)
}
