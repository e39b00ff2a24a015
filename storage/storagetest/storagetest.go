// Package storagetest checks that a back end keeps the promises of
// [storage.Store], and that package index gives the same answers on it.
package storagetest

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/storage"
)

// A Backend is what [Run] tests.
type Backend struct {
	Open storage.Opener
	// NewLocation names a place with no index, and cleans it up after the test.
	NewLocation func(t *testing.T) string
	// Memory is the store's budget; zero means a roomy one.
	Memory int64
	// Volatile says that an index ends with Close.
	Volatile bool
	// Shared says that several stores can have one index open for writing.
	Shared bool
}

// Run runs the whole suite, as subtests.
func Run(t *testing.T, b Backend) {
	for _, test := range []struct {
		name    string
		run     func(*testing.T, Backend)
		applies bool
	}{
		{"Model", testModel, true},
		{"OddDocuments", testOddDocuments, true},
		{"Conflict", testConflict, true},
		{"Transaction", testTransaction, true},
		{"LargeTransaction", testLargeTransaction, true},
		{"WritersWait", testWritersWait, true},
		{"CancelAndClose", testCancelAndClose, true},
		{"Missing", testMissing, !b.Volatile},
		{"Reopen", testReopen, !b.Volatile},
		{"NewFingerprint", testNewFingerprint, !b.Volatile},
		{"Locked", testLocked, b.Shared},
		{"OldFingerprint", testOldFingerprint, b.Shared},
		{"SameAnswers", testSameAnswers, true},
	} {
		if test.applies {
			t.Run(test.name, func(t *testing.T) { test.run(t, b) })
		}
	}
}

// The settings need escaping in any query language.
const settings = "it's \"set\" \\ \x00 @ é"

func (b Backend) config(location, fingerprint string) storage.Config {
	return storage.Config{
		Location: location, Memory: cmp.Or(b.Memory, 256<<20), Workers: 2, Wait: time.Minute,
		Negotiate: func(string, string) (storage.Analysis, error) {
			return storage.Analysis{Settings: settings, Fingerprint: fingerprint, Derive: deriver(fingerprint)}, nil
		},
	}
}

func (b Backend) open(t *testing.T, config storage.Config) storage.Store {
	t.Helper()
	store, err := b.Open(t.Context(), config)
	testkit.Must(t, err)
	t.Cleanup(func() {
		if err := store.Close(); err != nil && !errors.Is(err, storage.ErrClosed) {
			t.Errorf("Close: %v", err)
		}
	})
	return store
}

// fresh opens a new index, with the model of it.
func (b Backend) fresh(t *testing.T) (storage.Store, *model, storage.Config) {
	t.Helper()
	config := b.config(b.NewLocation(t), "one")
	return b.open(t, config), newModel(t, "one"), config
}

func begin(t *testing.T, store storage.Store) storage.Transaction {
	t.Helper()
	tx, err := store.Begin(t.Context())
	testkit.Must(t, err)
	t.Cleanup(tx.Abort)
	return tx
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got the error %v, want %v", what, got, want)
	}
}
