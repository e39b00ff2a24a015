package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/simidx/simidx/storage"
)

const (
	leaseEnd = `now() + INTERVAL '5 seconds'`
	renewal  = time.Second
	// watch is how long a waiter must see a lapsed lease, with the database
	// answering, before it takes over. In an outage no holder can renew.
	watch = 4 * time.Second
	// abandoned is true of a lease that has lapsed for longer than a holder's patience.
	abandoned = `held_until < now() - INTERVAL '1 minute'`

	// The longest waiter leaves its ticket, the time when it came, in the state row,
	// so that a writer that keeps coming back cannot starve it. $1 is a ticket.
	isFirst = `(queued = 0 OR queued >= $1 OR queued_until < now())`
)

var errLockLost = errors.New("the transaction was undone: this process lost touch with the database, and another writer took over; run it again")

// A status is the state row as a writer reads it.
type status struct {
	state
	receipt           int64 // the serial of this store's last commit
	lapsed, abandoned bool
}

func (s *store) status(ctx context.Context) (status, error) {
	rows, err := s.db.query(ctx, `SELECT `+stateColumns+`, (SELECT serial FROM @receipts WHERE writer = $1), held_until < now(), `+abandoned+`
FROM @state WHERE one = 1`, integer(s.writer))
	if err != nil {
		return status{}, err
	} else if len(rows) == 0 {
		return status{}, s.lostState()
	}
	return status{stateOf(rows[0]), rows[0].integer(5), rows[0].boolean(6), rows[0].boolean(7)}, nil
}

// lock waits for the writers' lock, and takes it under a token.
func (s *store) lock(ctx context.Context, token int64) (state, error) {
	start, announced := time.Now(), s.config.OnWait == nil || s.config.Wait <= 0
	ticket := integer(start.UnixMicro())
	var watched time.Duration
	var seen status
	for pause := 2 * time.Millisecond; ; pause = min(pause+pause/2, 40*time.Millisecond) {
		if seen.holder == 0 || seen.abandoned || watched > watch {
			rows, err := s.db.query(ctx, `UPDATE @state SET holder = $2, held_until = `+leaseEnd+`, queued = 0
WHERE one = 1 AND (holder = 0 OR holder = $3 AND held_until < now()) AND `+isFirst+` RETURNING `+stateColumns,
				ticket, integer(token), integer(seen.holder))
			if err != nil {
				return state{}, err
			} else if len(rows) > 0 {
				return stateOf(rows[0]), nil
			}
		}
		before := seen
		var err error
		if seen, err = s.status(ctx); err != nil || seen.holder == token { // by an attempt whose answer was lost
			return seen.state, err
		}
		if watched += pause; !seen.lapsed || seen.state != before.state {
			watched = 0
		}
		if seen.holder != before.holder && (seen.holder == 0 || seen.abandoned) {
			continue
		}

		waited := time.Since(start)
		// Busy writers wait for each other all the time, which is not worth a word.
		if !announced && waited >= min(s.config.Wait/4, time.Second) {
			announced = true
			s.config.OnWait()
		}
		if waited >= s.config.Wait {
			return state{}, fmt.Errorf("%w: another process is writing to %v in one transaction; try again later, or wait longer", storage.ErrLocked, s.db.address)
		}
		_, err = s.db.query(ctx, `UPDATE @state SET queued = $1, queued_until = now() + INTERVAL '1 second'
WHERE one = 1 AND `+isFirst+` AND (queued <> $1 OR queued_until < now() + INTERVAL '500 milliseconds')`, ticket)
		if err == nil {
			err = sleep(ctx, pause)
		}
		if err != nil {
			return state{}, err
		}
	}
}

// keepLock renews the lease until ctx ends.
func (s *store) keepLock(ctx context.Context, token int64) {
	for sleep(ctx, renewal) == nil {
		// Ending a statement early would cost its connection. Should it fail, the
		// transaction's next one finds out whether that mattered.
		_, _ = s.db.run(context.WithoutCancel(ctx), statement{
			sql: `UPDATE @state SET held_until = ` + leaseEnd + ` WHERE one = 1 AND holder = $1`, arguments: []argument{integer(token)},
			timeout: 3 * renewal,
		})
	}
}

// unlock leaves the step as it is, which tells the next holder to sweep.
func (s *store) unlock(token int64) {
	s.tidy(`UPDATE @state SET holder = 0 WHERE one = 1 AND holder = $1`, integer(token))
}
