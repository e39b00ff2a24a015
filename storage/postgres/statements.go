package postgres

import (
	"fmt"
	"strings"

	"github.com/simidx/simidx/storage"
)

// reading wraps a SELECT of (number, integer, bytes), whose own arguments start
// at $4. The SELECT may use the column "next" of "visible". One more row, with the
// number -1, has a verdict on the state that the same snapshot saw.
//
// $1 is the reader's lock token or zero, $2 its stamp, and $3 the end of its staged rows.
func reading(sql string) string {
	return `WITH visible AS (SELECT greatest(next, $3) AS next, removals, holder, analysis FROM @state WHERE one = 1)
SELECT -1::INT8, (CASE WHEN $1 <> 0 AND holder <> $1 THEN 1 WHEN analysis <> $2 THEN 2 ELSE 0 END)::INT8, NULL::BYTEA FROM visible
UNION ALL ` + sql
}

// The verdicts.
const (
	lockLost      = 1
	stampMismatch = 2
)

// isVisible has abs, so that no planner takes it for a range of the primary key.
const isVisible = `abs(number) < (SELECT next FROM visible)`

// writing wraps data-changing statements, whose own arguments start at $14. Each
// must depend on "won", which has a row only if the state moved from $1..$5 to
// $6..$10. A move that leaves the lock free also leaves the writer's receipt.
func writing(statements ...string) string {
	var sql strings.Builder
	sql.WriteString(`WITH won AS (
	UPDATE @state SET next = $6, removals = $7, holder = $8, step = $9, analysis = $10, fingerprint = $11, held_until = ` + leaseEnd + `
	WHERE one = 1 AND next = $1 AND removals = $2 AND holder = $3 AND step = $4 AND analysis = $5 RETURNING holder),
receipt AS (
	INSERT INTO @receipts SELECT $12, $13, now() FROM won WHERE holder = 0
	ON CONFLICT (writer) DO UPDATE SET serial = excluded.serial, written = excluded.written RETURNING 1)`)
	for i, statement := range statements {
		fmt.Fprintf(&sql, ",\nchange%d AS (%s RETURNING 1)", i, statement)
	}
	return sql.String() + "\nSELECT 1 FROM won"
}

const (
	firstOwn = 14
	ifWon    = ` AND EXISTS (SELECT 1 FROM won)`
)

// unnest makes rows of count arrays, from argument first on.
func unnest(first, count int) string {
	columns := make([]string, count)
	for i := range columns {
		columns[i] = fmt.Sprintf("unnest($%d)", first+i)
	}
	return strings.Join(columns, ", ")
}

// The columns that a chunk has for each table.
const documentColumns, entryColumns, removalColumns = 3, storage.Tables + 2, 2

// wideStatements are those that have a piece for each table of keys.
type wideStatements struct {
	buckets, idBuckets     string
	stage, commit, rewrite string
}

func newWideStatements() *wideStatements {
	// $4 is the limit, and each table has three arrays: position, least key, greatest key.
	search := func(table, first int) string {
		return fmt.Sprintf(`SELECT member.number, bucket.at, NULL::BYTEA
FROM (SELECT next, unnest($%d) AS at, unnest($%d) AS low, unnest($%d) AS high FROM visible) bucket, LATERAL (
	SELECT number FROM @entries WHERE k%d BETWEEN bucket.low AND bucket.high AND abs(number) < bucket.next
	ORDER BY k%[4]d, number LIMIT $4) member`, first, first+1, first+2, table)
	}
	searches := make([]string, storage.Tables)
	for table := range searches {
		searches[table] = search(table, 5+3*table)
	}

	const entriesAt, removalsAt = firstOwn + documentColumns, firstOwn + documentColumns + entryColumns
	inserts := []string{
		`INSERT INTO @documents SELECT ` + unnest(firstOwn, documentColumns) + ` FROM won`,
		`INSERT INTO @entries SELECT ` + unnest(entriesAt, entryColumns) + ` FROM won`,
		`INSERT INTO @removals SELECT ` + unnest(removalsAt, removalColumns) + ` FROM won`,
	}
	removed := fmt.Sprintf(` WHERE number = ANY ($%d)`, removalsAt+1) + ifWon
	return &wideStatements{
		buckets:   reading(strings.Join(searches, "\nUNION ALL ")),
		idBuckets: reading(search(storage.IDTable, 5)),
		stage:     writing(inserts...),
		commit:    writing(append(inserts, `DELETE FROM @documents`+removed, `DELETE FROM @entries`+removed)...),
		rewrite: writing(`INSERT INTO @entries SELECT ` + unnest(firstOwn, entryColumns) + ` FROM won
	ON CONFLICT (number) DO UPDATE SET ` + eachTable("k# = excluded.k#", ", ") + `, sketch = excluded.sketch`),
	}
}
