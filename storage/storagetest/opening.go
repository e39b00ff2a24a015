package storagetest

import (
	"errors"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

var errRefused = errors.New("refused")

func refusing(config storage.Config) storage.Config {
	config.Negotiate = func(string, string) (storage.Analysis, error) { return storage.Analysis{}, errRefused }
	return config
}

func readOnly(config storage.Config) storage.Config {
	config.ReadOnly, config.MustExist = true, true
	return config
}

func testMissing(t *testing.T, b Backend) {
	config := b.config(b.NewLocation(t), "one")
	_, err := b.Open(t.Context(), refusing(config))
	wantError(t, "refused settings", err, errRefused)
	config.MustExist = true
	for _, config := range []storage.Config{config, readOnly(config), config} {
		_, err := b.Open(t.Context(), config)
		wantError(t, "a missing index", err, storage.ErrNoIndex)
	}
}

func testReopen(t *testing.T, b Backend) {
	store, m, config := b.fresh(t)
	m.commit(store, m.batch(300, 20))
	unfinished := m.clone()
	unfinished.commit(begin(t, store), unfinished.batch(20, 20))
	testkit.Must(t, store.Close())

	_, err := b.Open(t.Context(), refusing(config))
	wantError(t, "refused settings", err, errRefused)
	negotiate := config.Negotiate
	config.Negotiate = func(stored, fingerprint string) (storage.Analysis, error) {
		if stored != settings || fingerprint != "one" {
			t.Errorf("Negotiate got %q, %q", stored, fingerprint)
		}
		return negotiate(stored, fingerprint)
	}
	reader := b.open(t, readOnly(config))
	m.allowGap(reader)
	m.check(reader)
	wantError(t, "Commit", reader.Commit(t.Context(), m.version, m.batch(1, 0)), storage.ErrReadOnly)
	wantError(t, "Rebuild", reader.Rebuild(t.Context()), storage.ErrReadOnly)
	wantError(t, "Compact", reader.Compact(t.Context()), storage.ErrReadOnly)
	_, err = reader.Begin(t.Context())
	wantError(t, "Begin", err, storage.ErrReadOnly)
	testkit.Must(t, reader.Close())

	store = b.open(t, config)
	m.commit(store, m.batch(10, 5))
	m.check(store)
}

func testNewFingerprint(t *testing.T, b Backend) {
	store, m, config := b.fresh(t)
	m.commit(store, m.batch(600, 40))
	testkit.Must(t, store.Close())
	config, m.derive = b.config(config.Location, "two"), deriver("two")

	// A reader may refuse to open or to search, but never uses the old entries.
	if reader, err := b.Open(t.Context(), readOnly(config)); err == nil {
		m.checkDocuments(reader)
		if reader.Buckets(t.Context(), m.someBuckets(nil), 1, new(storage.Members)) == nil {
			m.checkEntries(reader)
		}
		testkit.Must(t, reader.Close())
	}

	store = b.open(t, config)
	m.commit(store, m.batch(10, 5))
	m.check(store)
	testkit.Must(t, store.Close())
	m.check(b.open(t, readOnly(config)))
}

func testOldFingerprint(t *testing.T, b Backend) {
	old, m, config := b.fresh(t)
	m.commit(old, m.batch(20, 2))
	upgraded := b.open(t, b.config(config.Location, "two"))
	_, errAudit := old.Audit(t.Context())
	_, errBegin := old.Begin(t.Context())
	for call, err := range map[string]error{
		"Audit": errAudit, "Begin": errBegin, "Rebuild": old.Rebuild(t.Context()),
		"Commit":   old.Commit(t.Context(), m.version, m.batch(1, 0)),
		"Buckets":  old.Buckets(t.Context(), m.someBuckets(nil), 1, new(storage.Members)),
		"Sketches": old.Sketches(t.Context(), m.numbers()[:1], make([]lsh.Sketch, 1)),
	} {
		if err == nil || errors.Is(err, storage.ErrConflict) {
			t.Errorf("%s with a fingerprint that is out of date: got %v, want a refusal", call, err)
		}
	}
	m.derive = deriver("two")
	m.check(upgraded)
}

func testLocked(t *testing.T, b Backend) {
	store, m, config := b.fresh(t)
	waits := 0
	config.Wait, config.OnWait = time.Second, func() { waits++ }
	other, tx := b.open(t, config), begin(t, store)
	start := time.Now()
	_, err := other.Begin(t.Context())
	wantError(t, "Begin", err, storage.ErrLocked)
	if waited := time.Since(start); waits != 1 || waited < config.Wait {
		t.Errorf("gave up after %v, and called OnWait %d times", waited, waits)
	}
	config.Wait = 0
	wantError(t, "Commit", b.open(t, config).Commit(t.Context(), m.version, m.batch(1, 0)), storage.ErrLocked)
	tx.Abort()
	m.commit(other, m.batch(1, 0))
}
