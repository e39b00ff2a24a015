package tree

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTableAgainstScanning(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var indexed, scanned Table
	search := func(table *Table, key uint64, depth int) (positions []uint32) {
		table.Search(key, depth, func(position uint32) bool {
			positions = append(positions, position)
			return true
		})
		return positions
	}
	for step := range 3000 {
		if step%1000 == 100 {
			indexed.Index(6 - 2*step/1000)
		}
		key := random.Uint64() & 0x0000010010104449 // few values, so buckets are crowded
		if step%3 == 0 {
			key = random.Uint64()
		}
		depth := 1 + random.IntN(MaxDepth)
		got, want := search(&indexed, key, depth), search(&scanned, key, depth)
		if depth < MaxDepth {
			slices.Sort(got)
		}
		if !slices.Equal(got, want) || len(want) > 0 && indexed.Indexed(depth) && !indexed.MayHold(key) {
			t.Fatalf("step %d, depth %d: got %v, want %v", step, depth, got, want)
		}
		indexed.Append(key)
		scanned.Append(key)
	}
}
