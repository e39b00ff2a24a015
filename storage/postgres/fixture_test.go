package postgres_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
	"github.com/simidx/simidx/storage/postgres"
)

var newFixture = flag.String("new-fixture", "", "store an index of today's layout under this `name` in testdata")

// fixturePrefix starts the names of a fixture's tables.
const fixturePrefix = "simidx_fixture_"

// fixtureDocuments are in every fixture, so they must never change. The last has two parts.
func fixtureDocuments() []index.Document {
	added := time.Unix(1e9, 6).UTC()
	return []index.Document{
		{ID: "plain", Text: "plain words, C# and -5 €", Added: added},
		{ID: "nul\x00", Text: "Größe\x00привет\n今天早上散步", Added: added, Scope: "other", Meta: map[string]string{"k": "v"}},
		{ID: "long", Text: testkit.Words(1, 3000), Added: added},
	}
}

func fixtureSchema() string { return strings.ReplaceAll(postgres.Schema(false), "@", fixturePrefix) }

// storeFixture writes the SQL that makes an index again, removal and all.
func storeFixture(t *testing.T, server databases.Server, path string) {
	address, prefix := server.NewIndex(t)
	ctx, x := t.Context(), open(t, address, index.Options{Shingle: "word:2"})
	testkit.Must(t, errors.Join(x.Add(ctx, index.Document{ID: "gone", Text: "deleted text"}), x.Add(ctx, fixtureDocuments()...), x.Delete(ctx, "gone"), x.Close()))
	sql := fixtureSchema() + "\n"
	for _, table := range [][2]string{{"state", "escape"}, {"documents", "escape"}, {"entries", "hex"}, {"removals", "hex"}} {
		sql += server.Exec(t, fmt.Sprintf(`SET bytea_output = %s;
			SELECT string_agg(format(E'INSERT INTO %s SELECT ($row$%%s$row$::%[2]s).*;\n', t), '' ORDER BY t) FROM %s t`,
			table[1], fixturePrefix+table[0], prefix+table[0]))
	}
	testkit.Must(t, os.WriteFile(path, []byte(sql), 0o666))
}

func TestStoredIndexesOpen(t *testing.T) {
	server := databases.Postgres
	if *newFixture != "" {
		storeFixture(t, server, filepath.Join("testdata", *newFixture+".sql"))
	}
	for layout := 1; layout <= postgres.LayoutVersion; layout++ {
		address, prefix := server.NewIndex(t)
		server.Exec(t, strings.ReplaceAll(readFixture(t, layout), fixturePrefix, prefix))

		ctx, want := t.Context(), fixtureDocuments()
		var got []index.Document
		for document, err := range open(t, address, index.Options{ReadOnly: true}).Documents(ctx) {
			testkit.Must(t, err)
			got = append(got, document)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("layout %d has other documents: %.40v", layout, got)
		}

		x := open(t, address, index.Options{})
		for _, d := range want {
			result, err := x.Query(ctx, d.Text, index.QueryOptions{Scope: d.Scope, Threshold: 0.9})
			if err != nil || len(result.Hits) != 1 || result.Hits[0].ID != d.ID {
				t.Errorf("layout %d: %q has %d hits (%v)", layout, d.ID, len(result.Hits), err)
			}
		}
		if _, err := x.Get(ctx, "gone"); !errors.Is(err, index.ErrNotFound) {
			t.Errorf("layout %d: Get of a deleted document = %v", layout, err)
		}
		wantDocuments(t, x, len(want))
		testkit.Must(t, errors.Join(x.Add(ctx, unrelated(0, 2)...), x.Delete(ctx, "long")))
		wantDocuments(t, x, len(want)+1)
	}
}

// TestTablesChangeOnlyWithTheLayout needs no database.
func TestTablesChangeOnlyWithTheLayout(t *testing.T) {
	if !strings.HasPrefix(readFixture(t, postgres.LayoutVersion), fixtureSchema()+"\nINSERT") {
		t.Error("the tables have changed: raise layoutVersion, keep reading the old one, and add a fixture")
	}
}

func readFixture(t *testing.T, layout int) string {
	sql, err := os.ReadFile(fmt.Sprintf("testdata/layout-%d.sql", layout))
	testkit.Must(t, err)
	return string(sql)
}
