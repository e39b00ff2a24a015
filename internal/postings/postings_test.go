package postings

import (
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func randomKeys(random *rand.Rand) (keys []Key) {
	for range 1 + random.IntN(30) {
		// A few are very common, so that their lists span pages.
		keys = append(keys, keyOf(uint64(random.IntN(1+random.IntN(1+random.IntN(4000))))*0x9E3779B97F4A7C15))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func TestCountsAreTheSameAtAnyBudget(t *testing.T) {
	for budget, leastRuns := range map[int64]int{1: 3, 16 << 10: 2, 1 << 30: 0} {
		random := rand.New(rand.NewPCG(1, 1))
		table, lists, mostRuns := NewSpilling(budget), map[Key][]uint32{}, 0
		var tally Tally
		for member := range uint32(1000) {
			keys, want := randomKeys(random), map[uint32]int{}
			for _, key := range keys {
				for _, other := range lists[key] {
					want[other]++
				}
				lists[key] = append(lists[key], member)
			}
			tally.Start(int(member))
			testkit.Must(t, table.Count(t.Context(), slices.Clone(keys), &tally))
			if got := maps.Collect(tally.AtLeast(1)); !maps.Equal(got, want) {
				t.Fatalf("budget %d, member %d: got %v, want %v", budget, member, got, want)
			}
			testkit.Must(t, table.AddRarest(t.Context(), keys, len(keys), member))
			mostRuns = max(mostRuns, len(table.runs))
		}
		if table.Close(); mostRuns < leastRuns || mostRuns > 3*leastRuns {
			t.Errorf("budget %d: up to %d runs", budget, mostRuns)
		}
	}
}

func TestAHugeTextLeavesTheBudgetAsItWas(t *testing.T) {
	table := NewSpilling(8 << 10)
	defer table.Close()
	var keys []Key
	for i := range uint64(10_000) {
		keys = append(keys, keyOf(i*0x9E3779B97F4A7C15))
	}
	testkit.Must(t, table.AddRarest(t.Context(), keys, len(keys), 0))
	for member := range uint32(50) {
		testkit.Must(t, table.AddRarest(t.Context(), keys[member:member+1], 1, member+1))
	}
	if len(table.runs) != 1 || table.table.used != 50 {
		t.Errorf("%d runs, and %d keys in memory", len(table.runs), table.table.used)
	}
}

func TestTheShortestListsAreChosen(t *testing.T) {
	var table Table
	table.Reserve(10, math.MaxInt64)
	for _, key := range []Key{1, 1, 1, 2, 2, 3} {
		table.Add(key, 0)
	}
	table.AddRarest([]Key{1, 2, 3, 4}, 2, 7)
	for key, want := range map[Key]bool{1: false, 2: false, 3: true, 4: true} {
		if slices.Contains(table.Members(key), 7) != want {
			t.Errorf("key %d has %v", key, table.Members(key))
		}
	}
}

func TestAHugeCountIsNeverUnderstated(t *testing.T) {
	var tally Tally
	tally.Start(1)
	tally.Count(make([]uint32, 70_000))
	if got := maps.Collect(tally.AtLeast(70_000)); got[0] < 70_000 {
		t.Errorf("got %v", got)
	}
}

func TestAMissingTemporaryFolderIsNamed(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	table := NewSpilling(1)
	testkit.Must(t, table.AddRarest(t.Context(), []Key{1}, 1, 0))
	if err := table.AddRarest(t.Context(), []Key{2}, 1, 1); err == nil || !strings.Contains(err.Error(), missing) {
		t.Errorf("got %v", err)
	}
}
