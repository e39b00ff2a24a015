package index_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/embedded"
)

var newFixture = flag.String("new-fixture", "", "store an index of today's format in this `folder` of testdata")

// fixtureDocuments are in every fixture, so they must never change.
func fixtureDocuments() (documents []index.Document) {
	texts := []string{"plain words, C# and -5 €", "Größe İÇİN привет", "今天早上散步", "ภาษาไทยง่าย"}
	for i := range 270 {
		documents = append(documents, index.Document{
			ID: fmt.Sprint("doc-", i), Text: fmt.Sprint(words(10*i, 10*i+5), " ", texts[i%4]), Scope: []string{"", "other"}[i%2],
			Added: time.Unix(int64(i)*1e7, int64(i)).UTC(), Meta: map[string]string{"n": fmt.Sprint(i)},
		})
	}
	return documents
}

// storeFixture leaves a segment, removals, and documents that are only in the log.
func storeFixture(t *testing.T, folder string) {
	ctx, documents := t.Context(), fixtureDocuments()
	x := open(t, folder, index.Options{Shingle: "word:2"})
	must(t, errors.Join(x.Add(ctx, index.Document{ID: "gone", Text: "deleted text"}), x.Add(ctx, documents[:260]...), x.Close()))
	x = open(t, folder, index.Options{})
	must(t, errors.Join(x.Delete(ctx, "gone"), x.Add(ctx, documents[260:]...), x.Close()))
}

// TestStoredIndexesOpen also fails if entries are derived in a new way without a new
// analysis version, as the check then finds the stored ones wrong.
func TestStoredIndexesOpen(t *testing.T) {
	if *newFixture != "" {
		storeFixture(t, filepath.Join("testdata", *newFixture))
	}
	fixtures, err := filepath.Glob("testdata/layout-*")
	if must(t, err); len(fixtures) == 0 {
		t.Fatal("no fixtures")
	}
	for _, fixture := range fixtures {
		folder := t.TempDir()
		must(t, os.CopyFS(folder, os.DirFS(fixture)))
		for _, readOnly := range []bool{true, false} {
			x := open(t, folder, index.Options{ReadOnly: readOnly})
			if !reflect.DeepEqual(collect(t, x.Documents(t.Context())), fixtureDocuments()) {
				t.Errorf("%s has other documents", fixture)
			}
			for _, d := range fixtureDocuments() {
				equal(t, hits(t, x, d.Text, index.QueryOptions{Scope: d.Scope, Threshold: 0.9}), d.ID+"=1")
			}
			equal(t, hits(t, x, "deleted text", index.QueryOptions{}), "")
			must(t, errors.Join(x.Check(t.Context()), x.Close()))
		}
	}
}

// tampering opens folders with the analysis changed behind the index's back.
func tampering(change func(*storage.Analysis)) storage.Opener {
	return func(ctx context.Context, config storage.Config) (storage.Store, error) {
		negotiate := config.Negotiate
		config.Negotiate = func(settings, fingerprint string) (storage.Analysis, error) {
			analysis, err := negotiate(settings, fingerprint)
			change(&analysis)
			return analysis, err
		}
		return embedded.Open(ctx, config)
	}
}

func TestNewerAnalysisIsRefused(t *testing.T) {
	folder := t.TempDir()
	must(t, open(t, folder, index.Options{Backend: tampering(func(a *storage.Analysis) { a.Fingerprint = "99 future" })}).Close())
	_, err := index.Open(t.Context(), folder, index.Options{})
	is(t, err, index.ErrTooNew)
}

func TestCheckFindsOneWrongKey(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	x := open(t, folder, index.Options{Backend: tampering(func(a *storage.Analysis) {
		derive := a.Derive
		a.Derive = func(d *index.Document, entry *storage.Entry) {
			if derive(d, entry); d.ID == "doc-7" {
				entry.Keys[5]++
			}
		}
	})})
	must(t, errors.Join(x.Add(ctx, fixtureDocuments()...), x.Repair(ctx), x.Close()))
	x = open(t, folder, index.Options{})
	is(t, x.Check(ctx), index.ErrDamaged)
	must(t, errors.Join(x.Repair(ctx), x.Check(ctx)))
}
