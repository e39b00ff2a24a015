package postgres

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// A view is the store as a transaction sees it, or as everyone else does.
type view struct {
	s       *store
	pending atomic.Pointer[pending] // nil outside a transaction
}

// pending is a transaction's work so far. It never changes.
type pending struct {
	holder  int64
	version storage.Version
	removed *roaring.Bitmap // their rows are there until Finish
	failure error           // why the transaction is of no more use
}

func (p *pending) hides(number uint32) bool { return p != nil && p.removed.Contains(number) }

// What a read is of. Derived data is good only under the reader's own stamp.
const derived, original = true, false

// read runs a statement made by reading, and returns its rows by number and then
// by their second column.
func (v *view) read(ctx context.Context, p *pending, isDerived bool, sql string, arguments ...argument) ([]row, error) {
	if p == nil {
		p = new(pending)
	} else if p.failure != nil {
		return nil, p.failure
	}
	rows, err := v.s.db.query(ctx, sql, append([]argument{integer(p.holder), integer(v.s.stamp), integer(p.version.Next)}, arguments...)...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.integer(0), b.integer(0)), cmp.Compare(a.integer(1), b.integer(1)))
	})
	switch {
	case len(rows) == 0 || rows[0].integer(0) != -1:
		return nil, v.s.lostState()
	case rows[0].integer(1) == lockLost:
		return nil, errLockLost
	case rows[0].integer(1) == stampMismatch && isDerived:
		return nil, v.s.otherAnalysis()
	}
	return rows[1:], nil
}

func (r row) number() uint32 { return uint32(r.integer(0)) }

func (v *view) Version(ctx context.Context) (storage.Version, error) {
	return v.version(ctx, v.pending.Load())
}

func (v *view) version(ctx context.Context, p *pending) (storage.Version, error) {
	if p != nil {
		return p.version, cmp.Or(p.failure, ctx.Err())
	}
	rows, err := v.read(ctx, nil, original, reading(`SELECT next, removals, NULL::BYTEA FROM visible`))
	if err != nil {
		return storage.Version{}, err
	}
	return storage.Version{Next: rows[0].number(), Removals: uint32(rows[0].integer(1))}, nil
}

func (v *view) Changes(ctx context.Context, since storage.Version) (storage.Version, *roaring.Bitmap, error) {
	p, removed := v.pending.Load(), roaring.New()
	now, err := v.version(ctx, p)
	for from := int(since.Removals); err == nil && from < int(now.Removals); from += v.s.limits.numbers {
		var rows []row
		rows, err = v.read(ctx, p, original, reading(`SELECT number, ordinal, NULL::BYTEA FROM @removals WHERE ordinal >= $4 AND ordinal < $5`),
			integer(from), integer(min(from+v.s.limits.numbers, int(now.Removals))))
		for _, r := range rows {
			removed.Add(r.number())
		}
	}
	return now, removed, err
}

func (v *view) Buckets(ctx context.Context, buckets []storage.Bucket, limit int, members *storage.Members) error {
	p, asked := v.pending.Load(), int64(limit)
	if p != nil {
		asked += int64(p.removed.GetCardinality())
	}
	members.Numbers, members.Ends = members.Numbers[:0], members.Ends[:0]
	for some := range slices.Chunk(buckets, v.s.limits.buckets) {
		sql, arguments := v.s.searchFor(some, asked)
		rows, err := v.read(ctx, p, derived, sql, arguments...)
		if err != nil {
			return err
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.integer(1), b.integer(1)) })
		for at := range some {
			for start := len(members.Numbers); len(rows) > 0 && rows[0].integer(1) == int64(at); rows = rows[1:] {
				if number := rows[0].number(); len(members.Numbers)-start < limit && !p.hides(number) {
					members.Numbers = append(members.Numbers, number)
				}
			}
			members.Ends = append(members.Ends, len(members.Numbers))
		}
	}
	return nil
}

func (s *store) searchFor(buckets []storage.Bucket, limit int64) (sql string, arguments []argument) {
	sql, first := s.sql().buckets, 0
	if !slices.ContainsFunc(buckets, func(b storage.Bucket) bool { return b.Table != storage.IDTable }) {
		sql, first = s.sql().idBuckets, storage.IDTable
	}
	tables := storage.Tables - first
	arguments = append(make([]argument, 0, 1+3*tables), integer(limit))
	for range 3 * tables {
		arguments = append(arguments, integers(len(buckets)/min(tables, lsh.Trees)+1))
	}
	for at, b := range buckets {
		arrays := arguments[1+3*(int(b.Table)-first):]
		low, high := lsh.Bucket(b.Key, int(b.Depth))
		arrays[0].addInteger(uint64(at))
		arrays[1].addInteger(low)
		arrays[2].addInteger(high)
	}
	return sql, arguments
}

// byNumber yields the rows of each number in turn.
func byNumber(rows []row) iter.Seq2[uint32, []row] {
	return func(yield func(uint32, []row) bool) {
		for len(rows) > 0 {
			number, count := rows[0].number(), 1
			for count < len(rows) && rows[count].number() == number {
				count++
			}
			if !yield(number, rows[:count]) {
				return
			}
			rows = rows[count:]
		}
	}
}

// lookUp fills in what the rows of each number decode to, or the zero value. It
// asks for a number once, however often it repeats.
func lookUp[T any](ctx context.Context, v *view, isDerived bool, sql string, numbers []uint32, values []T, decode func([]row) (T, error)) error {
	p := v.pending.Load()
	distinct := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(numbers))), p.hides)
	found := make(map[uint32]T, len(distinct))
	for some := range slices.Chunk(distinct, v.s.limits.numbers) {
		rows, err := v.read(ctx, p, isDerived, sql, integersOf(some))
		if err != nil {
			return err
		}
		for number, own := range byNumber(rows) {
			if found[number], err = decode(own); err != nil {
				return err
			}
		}
	}
	for i, number := range numbers {
		values[i] = found[number]
	}
	return nil
}

func (v *view) Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error {
	sql := reading(`SELECT number, 0::INT8, sketch FROM @entries WHERE number = ANY ($4)`)
	return lookUp(ctx, v, derived, sql, numbers, sketches, func(rows []row) (lsh.Sketch, error) { return decodeSketch(rows[0][2]) })
}

func (v *view) Fetch(ctx context.Context, numbers []uint32, documents []storage.Document) error {
	sql := reading(`SELECT number, part, record FROM @documents WHERE number = ANY ($4) AND ` + isVisible)
	return lookUp(ctx, v, original, sql, numbers, documents, decodeRecord)
}

// scanParts is the most rows that one step of a scan reads.
const scanParts = 512

func (v *view) Scan(ctx context.Context, from, to uint32) (found []storage.Record, err error) {
	p := v.pending.Load()
	sql := reading(fmt.Sprintf(`(SELECT number, part, record FROM @documents WHERE number >= $4 AND number < $5 AND %s ORDER BY number, part LIMIT %d)`, isVisible, scanParts))
	for more := true; more && len(found) == 0 && from < to; {
		rows, err := v.read(ctx, p, original, sql, integer(from), integer(to))
		if err != nil {
			return nil, err
		}
		if more = len(rows) == scanParts; more {
			// The last document may go on, so it is left for the next step, or read alone.
			last := rows[len(rows)-1].number()
			if rows, from = slices.DeleteFunc(rows, func(r row) bool { return r.number() == last }), last; len(rows) == 0 {
				from++
				if rows, err = v.read(ctx, p, original, reading(`SELECT number, part, record FROM @documents WHERE number = $4`), integer(last)); err != nil {
					return nil, err
				}
			}
		}
		for number, parts := range byNumber(rows) {
			if !p.hides(number) {
				document, err := decodeRecord(parts)
				if err != nil {
					return nil, err
				}
				found = append(found, storage.Record{Number: number, Document: document})
			}
		}
	}
	return found, nil
}

// Audit reads the keys through the SQL indexes, as a search does.
func (v *view) Audit(ctx context.Context) (sum storage.Checksum, err error) {
	p := v.pending.Load()
	for table := range storage.Tables {
		sql := fmt.Sprintf(`SELECT number, k%d, NULL::BYTEA FROM @entries WHERE (k%[1]d, number) > ($4, $5) AND %s ORDER BY k%[1]d, number`, table, isVisible)
		err := v.walk(ctx, p, sql, func(r row) error {
			sum.AddKey(table, uint64(r.integer(1)), r.number())
			return nil
		})
		if err != nil {
			return sum, err
		}
	}
	err = v.walk(ctx, p, `SELECT number, $4, sketch FROM @entries WHERE number > $5 AND `+isVisible+` ORDER BY number`, func(r row) error {
		sketch, err := decodeSketch(r[2])
		sum.AddSketch(&sketch, r.number())
		return err
	})
	return sum, err
}

// walk pages through a SELECT that is ordered by its second column and then by
// number, and that starts after the pair $4, $5.
func (v *view) walk(ctx context.Context, p *pending, sql string, visit func(row) error) error {
	sql = reading(fmt.Sprintf("(%s LIMIT %d)", sql, v.s.limits.numbers))
	for key, number := int64(math.MinInt64), int64(-1); ; {
		rows, err := v.read(ctx, p, derived, sql, integer(key), integer(number))
		if err != nil {
			return err
		}
		for _, r := range rows {
			if r.integer(1) >= key {
				key, number = r.integer(1), r.integer(0)
			}
			if !p.hides(r.number()) {
				if err := visit(r); err != nil {
					return err
				}
			}
		}
		if len(rows) < v.s.limits.numbers {
			return nil
		}
	}
}
