// Package postgres keeps an index in PostgreSQL or CockroachDB, where any number
// of processes share it. Give [Open] to package index as Options.Backend.
//
// All follows from four invariants:
//
//   - Each statement is a transaction of its own. So no client holds a database
//     lock between round trips, and any statement can move to another connection.
//   - The state row is the commit point. A statement writes only if it also moves
//     that row from a value that it names, so a repeat of it writes nothing.
//   - Rows beyond the state's version are invisible. A transaction stages its rows
//     there, and whoever takes the lock next sweeps away what was left unfinished.
//   - The writers' lock is a lease in the state row. Clocks only decide when it
//     may be taken over; the holder that lost it can neither read nor write.
//
// docs/scale.md describes the tables.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/storage"
)

type store struct {
	view
	db       *database
	config   storage.Config
	analysis storage.Analysis
	// stamp names the settings and the fingerprint in the state row, where zero
	// means that a rebuild is under way. stampAtOpen is what was there.
	stamp, stampAtOpen int64
	limits             limits
	sql                func() *wideStatements

	turn    chan struct{} // holds a token during a commit or a transaction
	writer  int64         // names this store's receipt
	serial  atomic.Int64  // counts its commits
	current atomic.Pointer[transaction]
	closed  atomic.Bool
}

// limits keep a statement well under a second. On CockroachDB readers wait for it.
type limits struct{ documents, buckets, numbers int }

const mostBytes = 6 << 20 // of records in one statement

// Open opens or makes the index at an address such as
//
//	postgres://user:password@host1:5432,host2:5432/database?index=name
//
// The name, "main" by default, lets several indexes share a database. The other
// parameters, the PG environment variables and ~/.pgpass work as in libpq. No
// error shows the password.
func Open(ctx context.Context, config storage.Config) (storage.Store, error) {
	address, err := parseAddress(config.Location)
	if err != nil {
		return nil, err
	}
	db, err := connect(address, !config.ReadOnly)
	if err != nil {
		return nil, err
	}
	s := &store{db: db, config: config, sql: sync.OnceValue(newWideStatements), turn: make(chan struct{}, 1), writer: newToken()}
	s.s = s
	if err := s.open(ctx); err != nil {
		db.close()
		return nil, err
	}
	return s, nil
}

func newToken() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func stampOf(a storage.Analysis) int64 {
	return int64(xxhash.Sum64String(a.Settings+"\x00"+a.Fingerprint) | 1)
}

func (s *store) open(ctx context.Context) error {
	stored, err := s.describe(ctx)
	if err != nil {
		return err
	}
	if layout := stored.integer(0); layout > layoutVersion {
		return fmt.Errorf("%w: %v has layout %d, and this one knows up to %d; upgrade simidx", storage.ErrTooNew, s.db.address, layout, layoutVersion)
	}
	if s.analysis, err = s.config.Negotiate(string(stored[1]), string(stored[2])); err != nil {
		return err
	}
	s.stamp, s.stampAtOpen = stampOf(s.analysis), stored.integer(3)
	if s.limits = (limits{documents: 4096, buckets: 1 << 15, numbers: 1 << 16}); s.db.cockroach.Load() {
		s.limits = limits{documents: 256, buckets: 1 << 10, numbers: 1 << 12}
	}
	// A reader cannot rebuild. It gets the documents, but nothing derived from them.
	if s.stamp != s.stampAtOpen && !s.config.ReadOnly {
		return s.rebuild(ctx, false)
	}
	return nil
}

// describe reads what the index was made with, and first makes it if need be.
func (s *store) describe(ctx context.Context) (row, error) {
	const sql = `SELECT layout, settings, fingerprint, analysis FROM @state WHERE one = 1`
	rows, err := s.db.query(ctx, sql)
	if errors.Is(err, storage.ErrNoIndex) && !s.config.MustExist && !s.config.ReadOnly {
		// Of several processes that do this at once, all but one fail.
		failure := s.create(ctx)
		if rows, err = s.db.query(ctx, sql); err != nil && failure != nil {
			err = failure
		}
	}
	// CockroachDB may show a table that was just made a moment before its row.
	for try := 0; err == nil && len(rows) == 0 && try < 20; try++ {
		if err = sleep(ctx, 50*time.Millisecond); err == nil {
			rows, err = s.db.query(ctx, sql)
		}
	}
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, s.lostState()
	}
	return rows[0], nil
}

func (s *store) create(ctx context.Context) error {
	analysis, err := s.config.Negotiate("", "")
	if err != nil {
		return err
	}
	sql := schema(s.db.cockroach.Load()) + fmt.Sprintf(`INSERT INTO @state (one, layout, settings, fingerprint, analysis) VALUES (1, %d, decode('%x', 'hex'), decode('%x', 'hex'), %d)`,
		layoutVersion, analysis.Settings, analysis.Fingerprint, stampOf(analysis))
	return s.db.script(ctx, sql, answerTimeout)
}

func (s *store) lostState() error {
	return fmt.Errorf("%w: %v has lost its state row; restore a backup", storage.ErrDamaged, s.db.address)
}

func (s *store) otherAnalysis() error {
	return fmt.Errorf("the buckets of index %v were built by another version of simidx, or are being rebuilt; "+
		"run one version everywhere, and reopen the index for writing or run `simidx check --repair`", s.db.address)
}

func (s *store) Remote() bool { return true }

// Sync has nothing to wait for: the server answers a commit once it is durable.
func (s *store) Sync(context.Context) error {
	if s.closed.Load() {
		return storage.ErrClosed
	}
	return nil
}

func (s *store) Bytes(ctx context.Context) (int64, error) {
	sql := `SELECT pg_total_relation_size('@documents') + pg_total_relation_size('@entries') + pg_total_relation_size('@removals')`
	if s.db.cockroach.Load() {
		// It tells sizes only to administrators, so this is an estimate from a sample.
		sql = fmt.Sprintf(`SELECT (next - removals) * (%d + (
			SELECT coalesce(sum(length(record)) / nullif(count(DISTINCT number), 0), 0)::INT8
			FROM (SELECT number, record FROM @documents ORDER BY number DESC, part DESC LIMIT 1024) sample)) FROM @state`,
			sketchBytes+8+3*8*storage.Tables)
	}
	rows, err := s.db.query(ctx, sql)
	if err != nil {
		return 0, err
	} else if len(rows) == 0 {
		return 0, s.lostState()
	}
	return rows[0].integer(0), nil
}

// Compact lets PostgreSQL reuse the space of removed rows. CockroachDB does that
// on a schedule of its own.
func (s *store) Compact(ctx context.Context) error {
	if s.config.ReadOnly {
		return storage.ErrReadOnly
	}
	// A receipt matters for minutes, and only a writer that crashed leaves one behind.
	_, err := s.db.query(ctx, `DELETE FROM @receipts WHERE written < now() - INTERVAL '30 days'`)
	if err != nil || s.db.cockroach.Load() {
		return err
	}
	return s.db.script(ctx, `VACUUM @documents, @entries`, 24*time.Hour)
}

func (s *store) Close() error {
	if s.closed.Swap(true) {
		return storage.ErrClosed
	}
	if t := s.current.Load(); t != nil {
		t.Abort()
	}
	// A commit that is still under way may need its receipt.
	if s.serial.Load() > 0 && len(s.turn) == 0 {
		s.tidy(`DELETE FROM @receipts WHERE writer = $1`, integer(s.writer))
	}
	s.db.close()
	return nil
}

// tidy runs a statement whose failure does no harm.
func (s *store) tidy(sql string, arguments ...argument) {
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	_, _ = s.db.query(ctx, sql, arguments...)
}
