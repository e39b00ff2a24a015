package index_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/simidx/simidx/index"
)

// A model is one goroutine's share of an index: a scope, kept by brute force.
type model struct {
	scope  string
	random *rand.Rand
	texts  map[string]string
}

func (m *model) document() index.Document {
	first := 1000*m.random.IntN(25) + m.random.IntN(2)
	return index.Document{ID: fmt.Sprint(m.scope, m.random.IntN(60)), Scope: m.scope, Text: words(first, first+30+m.random.IntN(2))}
}

// matches lists the ids at 0.5 or above. Texts score either 0 or over 0.9, so the
// buckets must find them all.
func (m *model) matches(text, except string) (found []string) {
	for id, stored := range m.texts {
		if jaccard := wordJaccard(text, stored); id != except && jaccard >= 0.5 {
			found = append(found, fmt.Sprint(id, "=", jaccard))
		}
	}
	slices.Sort(found)
	return found
}

// admitted checks an outcome of admitting d in place of any with its id.
func (m *model) admitted(d index.Document, outcome index.Outcome) error {
	matches := m.matches(d.Text, d.ID)
	if outcome.Kept() != (m.texts[d.ID] == d.Text || matches == nil) ||
		!outcome.Kept() && !slices.Contains(matches, fmt.Sprint(outcome.Match.ID, "=", outcome.Match.Jaccard)) {
		return fmt.Errorf("%s was %v with %+v, and the model has %v", d.ID, outcome.Status, outcome.Match, matches)
	}
	if outcome.Kept() {
		m.texts[d.ID] = d.Text
	}
	return nil
}

func (m *model) step(ctx context.Context, x *index.Index) error {
	d := m.document()
	stored, exists := m.texts[d.ID]
	expect := func(err error, failing bool, want error) error {
		if failing != (err != nil) || failing && !errors.Is(err, want) {
			return fmt.Errorf("%s: got error %w; failure expected: %v", d.ID, err, failing)
		}
		return nil
	}
	switch m.random.IntN(8) {
	case 0:
		if !exists {
			m.texts[d.ID] = d.Text
		}
		return expect(x.Add(ctx, d), exists && stored != d.Text, index.ErrExists)
	case 1:
		other := m.document()
		m.texts[d.ID] = d.Text
		m.texts[other.ID] = other.Text
		return x.Put(ctx, d, other)
	case 2:
		delete(m.texts, d.ID)
		return expect(x.Delete(ctx, d.ID), !exists, index.ErrNotFound)
	case 3:
		got, err := x.Get(ctx, d.ID)
		if got.Text != stored {
			return fmt.Errorf("%s is %q, and in the model %q", d.ID, got.Text, stored)
		}
		return expect(err, !exists, index.ErrNotFound)
	case 4:
		outcome, err := x.Admit(ctx, d, index.AdmitOptions{Threshold: 0.5, Replace: true})
		if err != nil {
			return err
		}
		return m.admitted(d, outcome)
	case 5:
		documents, next := []index.Document{d, m.document(), m.document(), m.document(), d}, 0
		options := index.IngestOptions{Threshold: 0.5, IDs: index.Overwrite, Exhaustive: m.random.IntN(4) == 0}
		if m.random.IntN(2) == 0 {
			options.Deliver = func([]index.Outcome) error { return nil }
		}
		for outcome, err := range x.Ingest(ctx, index.Values(documents...), options) {
			if err == nil {
				err = m.admitted(documents[next], outcome)
			}
			if next++; err != nil {
				return err
			}
		}
		return nil
	}
	result, err := x.Query(ctx, d.Text, index.QueryOptions{Scope: m.scope, Threshold: 0.5, Exhaustive: m.random.IntN(4) == 0})
	var got []string
	for _, hit := range result.Hits {
		got = append(got, fmt.Sprint(hit.ID, "=", hit.Jaccard))
	}
	if slices.Sort(got); !slices.Equal(got, m.matches(d.Text, "")) {
		return errors.Join(err, fmt.Errorf("a query found %v, and the model %v", got, m.matches(d.Text, "")))
	}
	return err
}

func TestRandomOperationsAgainstAModel(t *testing.T) {
	const seed = 1
	folder := t.TempDir()
	var models []*model
	for i, scope := range strings.Fields("a b c d") {
		models = append(models, &model{scope, rand.New(rand.NewPCG(seed, uint64(i))), map[string]string{}})
	}
	for round := range 5 {
		x := open(t, folder, index.Options{Shingle: "word:1", Memory: tinyMemory << round, Workers: 1 + round})
		var all sync.WaitGroup
		for _, m := range models {
			all.Go(func() {
				for step := range 200 {
					if err := m.step(t.Context(), x); err != nil {
						t.Errorf("seed %d, round %d, step %d: %v", seed, round, step, err)
						return
					}
				}
			})
		}
		upkeep := errors.Join(x.Check(t.Context()), x.Repair(t.Context()))
		all.Wait()
		want := map[string]string{}
		for _, m := range models {
			maps.Copy(want, m.texts)
		}
		equal(t, maps.Equal(contents(t, x), want), true)
		must(t, errors.Join(upkeep, x.Check(t.Context()), x.Close()))
	}
}
