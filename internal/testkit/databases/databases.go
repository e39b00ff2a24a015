// Package databases gives tests the SQL servers that the environment names.
// .ci/databases starts some.
package databases

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/simidx/simidx/internal/testkit"
)

// A Server is the variable that holds a database's address.
type Server string

// The servers.
const (
	Postgres  Server = "SIMIDX_TEST_POSTGRES"
	Cockroach Server = "SIMIDX_TEST_COCKROACH"
)

// Each runs a test on each server.
func Each(t *testing.T, test func(*testing.T, Server)) {
	t.Run("postgres", func(t *testing.T) { Postgres.Address(t); test(t, Postgres) })
	t.Run("cockroach", func(t *testing.T) { Cockroach.Address(t); test(t, Cockroach) })
}

// Address skips the test if the server is not named.
func (s Server) Address(tb testing.TB) string {
	tb.Helper()
	address := os.Getenv(string(s))
	if address == "" {
		tb.Skip(s, "is not set")
	}
	return address
}

// With adds a parameter to an address, in place of any with that name.
func With(address, name, value string) string {
	if strings.Contains(address, "?") {
		return address + "&" + name + "=" + value
	}
	return address + "?" + name + "=" + value
}

// NewIndex returns the address of an index that does not exist yet, and the
// prefix of its tables, which are dropped after the test.
func (s Server) NewIndex(tb testing.TB) (address, prefix string) {
	tb.Helper()
	name := fmt.Sprintf("test%x", rand.Uint64())
	address, prefix = With(s.Address(tb), "index", name), "simidx_"+name+"_"
	tb.Cleanup(func() {
		// CockroachDB takes seconds over a drop, and its test cluster is thrown away whole.
		if s != Cockroach {
			s.Exec(tb, fmt.Sprintf("DROP TABLE IF EXISTS %sstate, %[1]sdocuments, %[1]sentries, %[1]sremovals, %[1]sreceipts", prefix))
		}
	})
	return address, prefix
}

// Exec runs SQL, and returns the first value of its last result as text.
func (s Server) Exec(tb testing.TB, sql string) string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.Address(tb))
	testkit.Must(tb, err)
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	testkit.Must(tb, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}
