package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/simidx/simidx/storage"
)

const (
	// answerTimeout is how long a statement of bounded size may take before its
	// connection counts as lost.
	answerTimeout = 30 * time.Second
	// patience is how long a statement is tried again after its first failure.
	// CockroachDB needs some 10 s to get over the loss of a node.
	patience = time.Minute
	// parting bounds a clean-up that others can also do.
	parting = 800 * time.Millisecond
)

// A database runs single statements, each a transaction of its own, and repeats
// them through failures. Every statement must therefore be safe to repeat.
type database struct {
	address
	connections *pgxpool.Pool
	life        context.Context
	end         context.CancelFunc
	// reached is set by the first connection. Before it, a server that is not
	// there is more likely a typing error than an outage.
	reached, cockroach atomic.Bool
}

func connect(a address, writing bool) (*database, error) {
	d := &database{address: a}
	// A ping would be one more round trip, and a dead connection is retried anyway.
	a.pool.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	a.pool.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error { return d.setUp(ctx, conn.PgConn(), writing) }
	if c := a.pool.ConnConfig; c.ValidateConnect == nil {
		c.ValidateConnect = refuseStandby
	}
	d.life, d.end = context.WithCancel(context.Background())
	var err error
	if d.connections, err = pgxpool.NewWithConfig(d.life, a.pool); err != nil {
		d.end()
		return nil, err
	}
	return d, nil
}

func (d *database) close() {
	d.end()
	d.connections.Close()
}

func refuseStandby(_ context.Context, conn *pgconn.PgConn) error {
	if conn.ParameterStatus("in_hot_standby") == "on" {
		return errors.New("the server is a standby, which may lack acknowledged writes; name the primary")
	}
	return nil
}

// Plans are made once, perhaps while the tables are empty, so they must not
// depend on statistics. The keepalives free the state row from a client whose
// machine vanished in the middle of a statement.
const sessionSettings = `
SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply';
SHOW fsync`

var errNoFsync = errors.New("the server runs with fsync = off, so a crash could lose acknowledged writes; turn it on")

func (d *database) setUp(ctx context.Context, conn *pgconn.PgConn, writing bool) error {
	d.reached.Store(true)
	if conn.ParameterStatus("crdb_version") != "" {
		d.cockroach.Store(true)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	results, err := conn.Exec(ctx, sessionSettings).ReadAll()
	if err != nil {
		return err
	}
	if rows := results[len(results)-1].Rows; writing && len(rows) == 1 && string(rows[0][0]) == "off" {
		return errNoFsync
	}
	return nil
}

// A statement is SQL in which "@" stands for the prefix of the index's tables.
type statement struct {
	sql       string
	arguments []argument
	timeout   time.Duration // answerTimeout if zero
}

func (d *database) expand(sql string) string {
	return strings.ReplaceAll(sql, "@", "simidx_"+d.name+"_")
}

func (d *database) query(ctx context.Context, sql string, arguments ...argument) ([]row, error) {
	return d.run(ctx, statement{sql: sql, arguments: arguments})
}

func (d *database) run(ctx context.Context, s statement) (rows []row, err error) {
	err = d.retry(ctx, cmp.Or(s.timeout, answerTimeout), func(ctx context.Context, conn *pgconn.PgConn) (err error) {
		rows, err = d.exchange(ctx, conn, s)
		return err
	})
	return rows, err
}

// script runs statements that have no arguments, as one transaction.
func (d *database) script(ctx context.Context, sql string, timeout time.Duration) error {
	return d.retry(ctx, timeout, func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, d.expand(sql)).Close()
	})
}

// exchange takes one round trip, even to prepare the statement as well.
func (d *database) exchange(ctx context.Context, conn *pgconn.PgConn, s statement) (rows []row, err error) {
	values, oids := make([][]byte, len(s.arguments)), make([]uint32, len(s.arguments))
	for i, a := range s.arguments {
		values[i], oids[i] = a.value, a.oid
	}
	pipeline, prepared := conn.StartPipeline(ctx), conn.CustomData()
	name, known := prepared[s.sql].(string)
	if !known {
		name = "simidx" + strconv.FormatUint(rand.Uint64(), 36)
		pipeline.SendPrepare(name, d.expand(s.sql), oids)
	}
	binaryForm := []int16{pgx.BinaryFormatCode}
	pipeline.SendQueryPrepared(name, values, binaryForm[:min(len(values), 1)], binaryForm)
	for err = pipeline.Sync(); err == nil; {
		result, failure := pipeline.GetResults()
		if err = failure; err != nil {
			break
		}
		switch result := result.(type) {
		case *pgconn.StatementDescription:
			prepared[s.sql] = name
		case *pgconn.ResultReader:
			all := result.Read()
			rows, err = make([]row, len(all.Rows)), all.Err
			for i, columns := range all.Rows {
				rows[i] = columns
			}
		default: // the commit has been answered too
			return rows, pipeline.Close()
		}
	}
	_ = pipeline.Close() // it would repeat err
	return nil, err
}

func (d *database) retry(ctx context.Context, timeout time.Duration, work func(context.Context, *pgconn.PgConn) error) error {
	var giveUp time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := d.attempt(ctx, timeout, work)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case d.life.Err() != nil:
			return storage.ErrClosed
		case !d.mayPass(err):
			return d.explain(err)
		case giveUp.IsZero():
			giveUp = time.Now().Add(patience)
		case time.Now().After(giveUp):
			// Not wrapped: a time-out here is not the end of the caller's context.
			return fmt.Errorf("index %v: the database has failed for %v: %s", d.address, patience, err.Error())
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (d *database) attempt(caller context.Context, timeout time.Duration, work func(context.Context, *pgconn.PgConn) error) error {
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	conn, err := d.connections.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if err = work(ctx, conn.Conn().PgConn()); conn.Conn().IsClosed() && caller.Err() == nil {
		d.connections.Reset() // the others probably lead to the same dead node
	}
	return err
}

// sleep varies its length, so that clients that collided do not collide again.
func sleep(ctx context.Context, about time.Duration) error {
	select {
	case <-time.After(about/2 + rand.N(about)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sqlState(err error) string {
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return failure.Code
	}
	return ""
}

// mayPass reports whether a failure may be gone at the next attempt.
func (d *database) mayPass(err error) bool {
	switch code := sqlState(err); code {
	case "":
		return d.reached.Load() && !errors.Is(err, errNoFsync)
	case "53300", "55P03": // too many connections; lock time-out
		return true
	case "57P01", "57P02", "57P03", "57P05": // shutting down, crashed, starting; idle too long
		return true
	case "XXUUU", "58C00", "58C01", "XXC00", "XXC01": // CockroachDB has lost a node
		return true
	case "XX000":
		return d.cockroach.Load()
	default: // a lost connection; a transaction rolled back, or of unknown outcome
		return strings.HasPrefix(code, "08") && code != "08P01" || strings.HasPrefix(code, "40")
	}
}

func (d *database) explain(err error) error {
	code := sqlState(err)
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		err = errors.New(err.Error()) // the original carries the password in a field
	}
	switch code {
	case "42P01":
		return fmt.Errorf("%w %v; `simidx add` makes one", storage.ErrNoIndex, d.address)
	case "XX001", "XX002":
		return fmt.Errorf("%w: %v: %w; restore a backup, or use REINDEX if only an SQL index is hurt", storage.ErrDamaged, d.address, err)
	case "3D000":
		return fmt.Errorf("index %v: %w; make the database first, with CREATE DATABASE", d.address, err)
	}
	return fmt.Errorf("index %v: %w", d.address, err)
}
