package postgres_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
	"github.com/simidx/simidx/storage/postgres"
	"github.com/simidx/simidx/storage/storagetest"
)

func TestConformance(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		storagetest.Run(t, storagetest.Backend{Open: postgres.Open, Shared: true, NewLocation: func(t *testing.T) string {
			address, _ := server.NewIndex(t)
			return address
		}})
	})
}

func open(tb testing.TB, address string, options index.Options) *index.Index {
	tb.Helper()
	options.Backend = postgres.Open
	x, err := index.Open(tb.Context(), address, options)
	testkit.Must(tb, err)
	tb.Cleanup(func() { _ = x.Close() }) // the test may have closed it
	return x
}

// unrelated makes documents that are nothing like each other.
func unrelated(first, count int) (documents []index.Document) {
	for i := first; i < first+count; i++ {
		documents = append(documents, index.Document{ID: fmt.Sprint(i), Text: testkit.Words(100*i, 100*i+59)})
	}
	return documents
}

func wantDocuments(t *testing.T, x *index.Index, want int) {
	t.Helper()
	if stats, err := x.Stats(t.Context()); err != nil || stats.Documents != want {
		t.Fatalf("the index has %d documents (%v), want %d", stats.Documents, err, want)
	}
	testkit.Must(t, x.Check(t.Context()))
}

func TestIndexAloneDoesNotLinkPgx(t *testing.T) {
	for name, want := range map[string]bool{"index": false, "storage/postgres": true} {
		packages, err := exec.Command("go", "list", "-deps", "github.com/simidx/simidx/"+name).Output()
		testkit.Must(t, err)
		if got := strings.Contains(string(packages), "github.com/jackc/"); got != want {
			t.Errorf("%s links pgx: %v, want %v", name, got, want)
		}
	}
}

func TestIndexesShareADatabase(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		first, _ := server.NewIndex(t)
		second, _ := server.NewIndex(t)
		a, b := open(t, first, index.Options{}), open(t, second, index.Options{Shingle: "char:4"})
		testkit.Must(t, a.Transaction(t.Context(), func(tx *index.Index) error {
			return errors.Join(tx.Add(t.Context(), unrelated(0, 2)...), b.Add(t.Context(), unrelated(0, 3)...))
		}))
		wantDocuments(t, a, 2)
		wantDocuments(t, b, 3)
	})
}

func TestDamage(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		address, prefix := server.NewIndex(t)
		ctx, x := t.Context(), open(t, address, index.Options{})
		testkit.Must(t, x.Add(ctx, unrelated(0, 10)...))
		testkit.Must(t, x.Delete(ctx, "9"))
		for _, sql := range []string{
			"UPDATE %sentries SET k3 = k3 + 1 WHERE number = 2",
			"UPDATE %sentries SET sketch = 'short' WHERE number = 2",
			"DELETE FROM %sentries WHERE number = 0",
			"UPDATE %sentries SET number = 9 WHERE number = 8",
		} {
			server.Exec(t, fmt.Sprintf(sql, prefix))
			if err := x.Check(ctx); !errors.Is(err, index.ErrDamaged) {
				t.Errorf("Check after %q = %v", sql, err)
			}
			testkit.Must(t, x.Repair(ctx))
			wantDocuments(t, x, 9)
		}

		// A rebuild that was cut short is done again.
		server.Exec(t, fmt.Sprintf("UPDATE %sstate SET analysis = 0; DELETE FROM %[1]sentries", prefix))
		if _, err := x.Query(ctx, "some text", index.QueryOptions{}); err == nil {
			t.Error("a query was answered from half-built buckets")
		}
		wantDocuments(t, open(t, address, index.Options{}), 9)

		server.Exec(t, fmt.Sprintf(`UPDATE %sdocuments SET record = '{"id":"1","bytes":9}' WHERE number = 1`, prefix))
		if _, err := x.Get(ctx, "1"); !errors.Is(err, index.ErrDamaged) {
			t.Errorf("Get of a record that is cut short = %v", err)
		}
		server.Exec(t, fmt.Sprintf("UPDATE %sstate SET layout = layout + 1", prefix))
		if _, err := index.Open(ctx, address, index.Options{Backend: postgres.Open}); !errors.Is(err, index.ErrTooNew) {
			t.Errorf("Open of a newer layout = %v", err)
		}
	})
}

func TestStoredRecord(t *testing.T) {
	server := databases.Postgres
	address, prefix := server.NewIndex(t)
	d := testkit.Decode[index.Document](t, []byte(`{"id":"a\u0000","text":"two\nlines","added":"2020-01-02T03:04:05.000000006+01:00","scope":"s","meta":{"k":"v"}}`))
	testkit.Must(t, open(t, address, index.Options{}).Add(t.Context(), d...))
	const want = `{"id":"a\u0000","added":"2020-01-02T02:04:05.000000006Z","scope":"s","meta":{"k":"v"},"bytes":9}` + "\ntwo\nlines"
	if got := server.Exec(t, "SELECT convert_from(record, 'UTF8') FROM "+prefix+"documents WHERE number = 0 AND part = 0"); got != want {
		t.Errorf("the record is %q, want %q", got, want)
	}
}

func TestCommitsAreSynchronousWhateverTheDefault(t *testing.T) {
	server := databases.Postgres
	address, prefix := server.NewIndex(t)
	x := open(t, databases.With(address, "options", "-c%20synchronous_commit%3Doff"), index.Options{})
	server.Exec(t, "ALTER TABLE "+prefix+"documents ADD mode TEXT DEFAULT current_setting('synchronous_commit')")
	testkit.Must(t, x.Add(t.Context(), unrelated(0, 1)...))
	if mode := server.Exec(t, "SELECT mode FROM "+prefix+"documents"); mode != "on" {
		t.Errorf("the commit ran with synchronous_commit = %s", mode)
	}
}
