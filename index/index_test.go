package index_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/index"
)

func TestAddPutDelete(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	x := open(t, folder, byWord)
	first := index.Document{ID: "x", Text: words(1, 10), Scope: "s", Meta: map[string]string{"k": "v", "": "\x00"}, Added: time.Date(1960, 1, 2, 3, 4, 5, 6, time.UTC)}
	must(t, x.Add(ctx, first, first))
	is(t, x.Add(ctx, index.Document{ID: "new", Text: "a"}, index.Document{ID: "x", Text: "other", Scope: "s"}), index.ErrExists)
	is(t, x.Add(ctx, index.Document{ID: "x", Text: first.Text}), index.ErrExists)
	is(t, x.Delete(ctx, "x", "new"), index.ErrNotFound)
	must(t, x.Close())
	is(t, x.Add(ctx, first), index.ErrClosed)

	x = open(t, folder, index.Options{})
	if got, err := x.Get(ctx, "x"); err != nil || !reflect.DeepEqual(got, first) {
		t.Errorf("got %+v, %v", got, err)
	}
	equal(t, hits(t, x, words(1, 9), index.QueryOptions{Scope: "s"}), "x=0.9")
	must(t, x.Put(ctx, index.Document{ID: "x", Text: words(21, 30)}))
	equal(t, hits(t, x, words(1, 10), index.QueryOptions{Scope: "s"}), "")
	equal(t, hits(t, x, words(21, 30), index.QueryOptions{}), "x=1")
	must(t, x.Delete(ctx, "x", "x"))
	equal(t, hits(t, x, words(21, 30), index.QueryOptions{}), "")
	_, err := x.Get(ctx, "x")
	is(t, err, index.ErrNotFound)
}

func TestDeletingOneCopyLeavesTheOthers(t *testing.T) {
	x := fresh(t, index.Options{}, numbered("a b c d", "a b c d", "a b c d")...)
	must(t, x.Delete(t.Context(), "0"))
	equal(t, hits(t, x, "a b c d", index.QueryOptions{}), "1=1 2=1")
}

func TestBadInputIsRefused(t *testing.T) {
	ctx, x := t.Context(), fresh(t, index.Options{})
	for _, d := range []index.Document{
		{Text: "no id"},
		{ID: strings.Repeat("i", index.MaxID+1)},
		{ID: "a", Text: "caf\xe9"},
		{ID: "a", Text: strings.Repeat("t", index.MaxText+1)},
		{ID: "a", Scope: "\xff"},
		{ID: "a", Meta: map[string]string{"k": strings.Repeat("v", index.MaxMeta)}},
		{ID: "a", Added: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		is(t, x.Add(ctx, d), index.ErrInvalid)
	}
	for _, threshold := range []float64{1.2, -1, math.NaN()} {
		_, err := x.Query(ctx, "a", index.QueryOptions{Threshold: threshold})
		is(t, err, index.ErrInvalid)
		_, err = x.Admit(ctx, index.Document{ID: "a"}, index.AdmitOptions{Threshold: threshold})
		is(t, err, index.ErrInvalid)
	}
	equal(t, len(contents(t, x)), 0)
}

// dropWord is a filter whose behaviour, and so fingerprint, can change under one Spec.
type dropWord string

func (dropWord) Spec() analysis.Spec   { return analysis.Spec{Kind: "drop"} }
func (d dropWord) Fingerprint() string { return string(d) }
func (d dropWord) Word(word string) string {
	return strings.TrimPrefix(word, string(d))
}

func TestSettingsLiveInTheIndex(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	with := func(prefix string) index.Options {
		return index.Options{Filters: []analysis.Filter{dropWord(prefix)}, Memory: tinyMemory}
	}
	x := open(t, folder, with("old"))
	for i := range 100 {
		must(t, x.Add(ctx, index.Document{ID: fmt.Sprint(i), Text: fmt.Sprint("new", i, " newb newc newd")}))
	}
	must(t, x.Close())

	_, err := index.Open(ctx, folder, index.Options{Shingle: "char:4"})
	if is(t, err, index.ErrSettings); !strings.Contains(fmt.Sprint(err), "word:3") || !strings.Contains(fmt.Sprint(err), "char:4") {
		t.Errorf("%v does not name both settings", err)
	}
	_, err = index.Open(ctx, folder, index.Options{})
	if is(t, err, index.ErrSettings); !strings.Contains(fmt.Sprint(err), "analysis/drop") {
		t.Errorf("%v does not name the package", err)
	}

	// An upgrade that changes the tokens must not lose matches.
	for _, readOnly := range []bool{true, false, true} {
		options := with("new")
		options.ReadOnly = readOnly
		x = open(t, folder, options)
		equal(t, hits(t, x, "7 b c d", index.QueryOptions{}), "7=1")
		must(t, errors.Join(x.Check(ctx), x.Close()))
	}
}

func TestOpeningTheWrongFolder(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	missing := filepath.Join(folder, "missing")
	_, err := index.Open(ctx, missing, index.Options{ReadOnly: true})
	is(t, err, index.ErrNoIndex)
	_, err = index.Open(ctx, missing, index.Options{Shingle: "word:0"})
	is(t, err, index.ErrInvalid)
	if _, err := os.Stat(missing); err == nil {
		t.Error("a failed Open made a folder")
	}
	must(t, os.WriteFile(filepath.Join(folder, "thesis.txt"), nil, 0o666))
	if _, err = index.Open(ctx, folder, index.Options{}); err == nil {
		t.Error("an index was made among other files")
	}
	must(t, os.WriteFile(filepath.Join(folder, "simidx.json"), []byte(`{"layout":99}`), 0o666))
	_, err = index.Open(ctx, folder, index.Options{})
	is(t, err, index.ErrTooNew)
}

func TestReadersShareAndWritersWait(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	writer := open(t, folder, index.Options{})
	waited := false
	_, err := index.Open(ctx, folder, index.Options{ReadOnly: true, Wait: 20 * time.Millisecond, OnWait: func() { waited = true }})
	is(t, err, index.ErrLocked)
	equal(t, waited, true)

	reader := open(t, folder, index.Options{ReadOnly: true, OnWait: func() { must(t, writer.Close()) }})
	open(t, folder, index.Options{ReadOnly: true, Wait: -1})
	is(t, reader.Add(ctx, numbered("a")...), index.ErrReadOnly)
	_, err = index.Open(ctx, folder, index.Options{Wait: -1})
	is(t, err, index.ErrLocked)
}

func TestAdmit(t *testing.T) {
	ctx, x := t.Context(), fresh(t, byWord)
	admit := func(id, text string, options index.AdmitOptions) index.Outcome {
		t.Helper()
		outcome, err := x.Admit(ctx, index.Document{ID: id, Text: text}, options)
		must(t, err)
		return outcome
	}
	equal(t, admit("a", words(1, 10), index.AdmitOptions{}).Status, index.Stored)
	equal(t, admit("a", words(1, 10), index.AdmitOptions{}).Status, index.Unchanged)
	refused := admit("b", words(1, 9), index.AdmitOptions{})
	equal(t, fmt.Sprint(refused.Status, " ", refused.Match.ID, " ", refused.Match.Jaccard), "duplicate a 0.9")
	equal(t, admit("c", words(9, 18), index.AdmitOptions{Threshold: 0.1}).Status, index.Duplicate)
	equal(t, admit("c", words(9, 18), index.AdmitOptions{}).Status, index.Stored)

	_, err := x.Admit(ctx, index.Document{ID: "a", Text: words(1, 11)}, index.AdmitOptions{})
	is(t, err, index.ErrExists)
	equal(t, admit("a", words(1, 11), index.AdmitOptions{Replace: true}).Status, index.Replaced)
	equal(t, admit("a", words(1, 12), index.AdmitOptions{Replace: true, Exhaustive: true}).Status, index.Replaced)
	equal(t, admit("a", words(9, 18), index.AdmitOptions{Replace: true}).Status, index.Duplicate)
	equal(t, contents(t, x)["a"], words(1, 12))
}

func TestOneOfManyConcurrentCopiesGetsIn(t *testing.T) {
	x := fresh(t, byWord)
	const groups, writers = 50, 8
	var kept atomic.Int64
	var all sync.WaitGroup
	for writer := range writers {
		var documents []index.Document
		for group := range groups {
			documents = append(documents, index.Document{ID: fmt.Sprint(group, "/", writer), Text: words(100*group, 100*group+50+writer%3)})
		}
		count := func(outcome index.Outcome, err error) bool {
			if err != nil {
				t.Error(err)
			} else if outcome.Kept() {
				kept.Add(1)
			}
			return true
		}
		all.Go(func() {
			for _, d := range documents {
				if writer%2 == 0 {
					count(x.Admit(t.Context(), d, index.AdmitOptions{Threshold: 0.5 + 0.04*float64(writer)}))
				} else {
					// With Deliver, a stream commits in transactions, which the others race.
					x.Ingest(t.Context(), index.Values(d), index.IngestOptions{Deliver: func([]index.Outcome) error { return nil }})(count)
				}
			}
		})
	}
	all.Wait()
	equal(t, kept.Load(), groups)
	equal(t, len(contents(t, x)), groups)
}

func TestTransaction(t *testing.T) {
	ctx := t.Context()
	x := fresh(t, index.Options{Memory: tinyMemory}, numbered("old text")...)
	before, stop := contents(t, x), errors.New("stop")
	change := func(result error) error {
		return x.Transaction(ctx, func(tx *index.Index) error {
			must(t, tx.Delete(ctx, "0"))
			ingest(t, tx, templated(200), index.IngestOptions{NoCheck: true})
			equal(t, len(contents(t, tx)), 200)
			equal(t, maps.Equal(contents(t, x), before), true)
			equal(t, hits(t, x, "old text", index.QueryOptions{}), "0=1")
			return result
		})
	}
	is(t, change(stop), stop)
	equal(t, maps.Equal(contents(t, x), before), true)
	must(t, change(nil))
	equal(t, len(contents(t, x)), 200)
}

func TestMerge(t *testing.T) {
	ctx := t.Context()
	x := fresh(t, index.Options{}, numbered("a", "b")...)
	other := fresh(t, index.Options{}, index.Document{ID: "new", Text: "n"}, index.Document{ID: "0", Text: "a"}, index.Document{ID: "1", Text: "clash"})
	_, err := x.Merge(ctx, other, index.Unique)
	is(t, err, index.ErrExists)
	_, err = x.Merge(ctx, fresh(t, byWord), index.Unique)
	is(t, err, index.ErrSettings)
	equal(t, fmt.Sprint(contents(t, x)), "map[0:a 1:b]")
	added, err := x.Merge(ctx, other, index.Overwrite)
	must(t, err)
	equal(t, fmt.Sprint(added, contents(t, x)), "2 map[0:a 1:clash new:n]")
}

func TestDeletingGivesTheSpaceBack(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	size := func(change func(*index.Index)) int64 {
		x := open(t, folder, index.Options{})
		change(x)
		must(t, x.Close())
		x = open(t, folder, index.Options{ReadOnly: true})
		stats, err := x.Stats(ctx)
		must(t, errors.Join(err, x.Close()))
		return stats.Bytes
	}
	full := size(func(x *index.Index) { must(t, x.Add(ctx, templated(3000)...)) })
	left := size(func(x *index.Index) {
		deleted, err := x.DeleteFunc(ctx, func(d index.Document) bool { return !strings.HasSuffix(d.ID, "copy") })
		must(t, err)
		equal(t, deleted, 2700)
	})
	if left > full/6 {
		t.Errorf("a tenth of the documents take %d of %d bytes", left, full)
	}
}

func TestBackupIsOfOneMoment(t *testing.T) {
	ctx := t.Context()
	x := fresh(t, index.Options{}, templated(2000)...)
	writing, stop := context.WithCancel(ctx)
	var writer sync.WaitGroup
	step := func(i int) error {
		return x.Put(ctx, index.Document{ID: "0", Text: fmt.Sprint(i)}, index.Document{ID: "1990", Text: fmt.Sprint(i)})
	}
	must(t, step(0))
	writer.Go(func() {
		for i := 1; writing.Err() == nil; i++ {
			if err := step(i); err != nil {
				t.Error(err)
			}
		}
	})
	folder := filepath.Join(t.TempDir(), "copy")
	err := x.Backup(ctx, folder)
	stop()
	writer.Wait()
	must(t, err)
	is(t, x.Backup(ctx, folder), index.ErrInvalid)
	copied := contents(t, open(t, folder, index.Options{ReadOnly: true}))
	equal(t, len(copied), 2000)
	equal(t, copied["0"], copied["1990"])
}

func TestCancelledCallsStop(t *testing.T) {
	x := fresh(t, index.Options{}, templated(20)...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := x.Query(ctx, "a", index.QueryOptions{Contains: true})
	is(t, err, context.Canceled)
	is(t, x.Add(ctx, index.Document{ID: "late"}), context.Canceled)
	is(t, x.Check(ctx), context.Canceled)
	parent := t.TempDir()
	is(t, x.Backup(ctx, filepath.Join(parent, "copy")), context.Canceled)
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("a cancelled backup left %v", left)
	}
}
