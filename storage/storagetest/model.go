package storagetest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// deriver makes keys that often share a prefix, and that lie on the very edges of
// their buckets.
func deriver(fingerprint string) func(*storage.Document, *storage.Entry) {
	return func(d *storage.Document, entry *storage.Entry) {
		random := rand.New(rand.NewPCG(xxhash.Sum64String(fingerprint), xxhash.Sum64String(d.Text)))
		for tree := range lsh.Trees {
			family := [...]uint64{0, 1<<60 - 1, 0x5A5A5A5A5A5A5A5}[random.IntN(3)]
			low, high := lsh.Bucket(uint64(tree)<<60|family, random.IntN(lsh.MaxDepth+1))
			entry.Keys[tree] = [...]uint64{low, high, low | random.Uint64()&high}[random.IntN(3)]
		}
		entry.Keys[storage.TextTable] = [...]uint64{0, math.MaxInt64, 1 << 63, math.MaxUint64, random.Uint64()}[random.IntN(5)]
		entry.Keys[storage.IDTable] = xxhash.Sum64String(d.ID)
		for i := range entry.Sketch {
			entry.Sketch[i] = random.Uint64()
		}
	}
}

// A model is what a store should hold, in maps that are searched by brute force.
type model struct {
	t         *testing.T
	random    *rand.Rand
	derive    func(*storage.Document, *storage.Entry)
	version   storage.Version
	documents map[uint32]storage.Document
	removed   []uint32 // in order
}

func newModel(t *testing.T, fingerprint string) *model {
	return &model{t: t, random: rand.New(rand.NewPCG(1, 2)), derive: deriver(fingerprint), documents: map[uint32]storage.Document{}}
}

func (m *model) clone() *model {
	c := *m
	c.documents, c.removed = maps.Clone(m.documents), slices.Clone(m.removed)
	return &c
}

func (m *model) numbers() []uint32 { return slices.Sorted(maps.Keys(m.documents)) }

func (m *model) entry(d storage.Document) *storage.Entry {
	entry := new(storage.Entry)
	m.derive(&d, entry)
	return entry
}

func (m *model) batchOf(documents ...storage.Document) *storage.Batch {
	batch := new(storage.Batch)
	for _, d := range documents {
		batch.Documents, batch.Entries = append(batch.Documents, &d), append(batch.Entries, m.entry(d))
	}
	return batch
}

// batch adds and removes at random. It may remove what it adds.
func (m *model) batch(adding, removing int) *storage.Batch {
	documents, numbers := make([]storage.Document, adding), m.numbers()
	for i := range documents {
		seed := m.random.Uint32()
		documents[i] = storage.Document{
			ID: fmt.Sprint("id", seed), Text: strings.Repeat(fmt.Sprint(seed, " "), 1+m.random.IntN(40)),
			Added: time.Unix(int64(seed), int64(seed%1e9)).UTC(),
		}
		if seed%3 == 0 {
			documents[i].Scope, documents[i].Meta = "scope", map[string]string{"seed": fmt.Sprint(seed)}
		}
		numbers = append(numbers, m.version.Next+uint32(i))
	}
	batch := m.batchOf(documents...)
	m.random.Shuffle(len(numbers), func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
	batch.Remove = numbers[:min(removing, len(numbers))]
	return batch
}

func (m *model) apply(batch *storage.Batch) {
	for i, d := range batch.Documents {
		m.documents[m.version.Next+uint32(i)] = *d
	}
	for _, number := range batch.Remove {
		delete(m.documents, number)
	}
	m.removed, m.version = append(m.removed, batch.Remove...), batch.After(m.version)
}

func (m *model) commit(to storage.Contents, batch *storage.Batch) {
	m.t.Helper()
	testkit.Must(m.t, to.Commit(m.t.Context(), m.version, batch))
	m.apply(batch)
	for i := range batch.Documents { // a store must not have kept them
		*batch.Documents[i], *batch.Entries[i] = storage.Document{}, storage.Entry{}
	}
}

// allowGap follows a transaction that was undone: its numbers may count as removed.
func (m *model) allowGap(in storage.Contents) {
	m.t.Helper()
	now, err := in.Version(m.t.Context())
	testkit.Must(m.t, err)
	for ; m.version.Next < now.Next; m.version.Next++ {
		m.removed = append(m.removed, m.version.Next)
		m.version.Removals++
	}
}

func sameDocument(a, b storage.Document) bool {
	return a.ID == b.ID && a.Text == b.Text && a.Scope == b.Scope && a.Added.Equal(b.Added) && maps.Equal(a.Meta, b.Meta)
}

// check compares every kind of read with the model.
func (m *model) check(c storage.Contents) {
	m.t.Helper()
	m.checkChanges(c)
	m.checkDocuments(c)
	m.checkEntries(c)
}

func (m *model) checkChanges(c storage.Contents) {
	t := m.t
	t.Helper()
	if version, err := c.Version(t.Context()); err != nil || version != m.version {
		t.Fatalf("Version = %v, %v; want %v", version, err, m.version)
	}
	now, removed, err := c.Changes(t.Context(), storage.Version{})
	if err != nil || now != m.version || !slices.Equal(removed.ToArray(), slices.Sorted(slices.Values(m.removed))) {
		t.Fatalf("Changes = %v, %v, %v; want %v, %v", now, removed, err, m.version, m.removed)
	}
}

func (m *model) checkDocuments(c storage.Contents) {
	t := m.t
	t.Helper()
	numbers := []uint32{0, 0, math.MaxUint32 - 1}
	for number := range m.version.Next + 3 {
		numbers = append(numbers, m.version.Next+2-number)
	}
	documents := slices.Repeat([]storage.Document{{ID: "stale"}}, len(numbers))
	testkit.Must(t, c.Fetch(t.Context(), numbers, documents))
	for i, number := range numbers {
		if !sameDocument(documents[i], m.documents[number]) {
			t.Fatalf("Fetch(%d) = %.200v, want %.200v", number, documents[i], m.documents[number])
		}
	}

	for _, span := range [][2]uint32{{0, math.MaxUint32}, {m.version.Next / 3, m.version.Next / 2}} {
		want := slices.DeleteFunc(m.numbers(), func(number uint32) bool { return number < span[0] || number >= span[1] })
		for from := span[0]; ; {
			records, err := c.Scan(t.Context(), from, span[1])
			testkit.Must(t, err)
			if len(records) == 0 {
				break
			}
			bytes := 0
			for _, r := range records {
				if len(want) == 0 || r.Number != want[0] || !sameDocument(r.Document, m.documents[r.Number]) {
					t.Fatalf("Scan(%d, %d) gave %.200v, with %d records to go", from, span[1], r, len(want))
				} else if bytes > 16<<20 {
					t.Fatalf("Scan(%d, %d) went on after %d bytes", from, span[1], bytes)
				}
				want, bytes = want[1:], bytes+len(r.Text)
			}
			from = records[len(records)-1].Number + 1
		}
		if len(want) > 0 {
			t.Fatalf("Scan%v missed %v", span, want)
		}
	}
}

func (m *model) checkEntries(c storage.Contents) {
	t := m.t
	t.Helper()
	numbers := m.numbers()
	var entries []*storage.Entry
	var sum storage.Checksum
	for i, number := range numbers {
		entries = append(entries, m.entry(m.documents[number]))
		sum.AddEntry(entries[i], number)
	}
	if got, err := c.Audit(t.Context()); err != nil || got != sum {
		t.Fatalf("Audit = %x, %v; want %x", got, err, sum)
	}
	sketches := make([]lsh.Sketch, len(numbers))
	testkit.Must(t, c.Sketches(t.Context(), numbers, sketches))
	for i, number := range numbers {
		if sketches[i] != entries[i].Sketch {
			t.Fatalf("the sketch of %d is %x, want %x", number, sketches[i], entries[i].Sketch)
		}
	}

	var members storage.Members
	for _, limit := range []int{1, 5, math.MaxInt32 - 1} {
		buckets := m.someBuckets(entries)
		testkit.Must(t, c.Buckets(t.Context(), buckets, limit, &members))
		if len(members.Ends) != len(buckets) {
			t.Fatalf("%d buckets gave %d lists", len(buckets), len(members.Ends))
		}
		for at, b := range buckets {
			var all []uint32
			low, high := lsh.Bucket(b.Key, int(b.Depth))
			for i, entry := range entries {
				if key := entry.Keys[b.Table]; low <= key && key <= high {
					all = append(all, numbers[i])
				}
			}
			got, count := members.Of(at), min(limit, len(all))
			inBucket := slices.DeleteFunc(slices.Clone(all), func(number uint32) bool { return !slices.Contains(got, number) })
			if len(got) != count || len(inBucket) != count || b.Depth == lsh.MaxDepth && !slices.Equal(got, all[:count]) {
				t.Fatalf("bucket %x with limit %d = %v; it holds %v", b, limit, got, all)
			}
		}
	}
}

func (m *model) someBuckets(entries []*storage.Entry) (buckets []storage.Bucket) {
	for i := range 3 * storage.Tables {
		entry, table, depth := m.entry(storage.Document{ID: "absent", Text: fmt.Sprint(i)}), i%storage.Tables, lsh.MaxDepth
		if len(entries) > 0 && m.random.IntN(4) > 0 {
			entry = entries[m.random.IntN(len(entries))]
		}
		if table < lsh.Trees {
			depth = 1 + m.random.IntN(lsh.MaxDepth)
		}
		buckets = append(buckets, storage.Bucket{Key: entry.Keys[table], Table: uint8(table), Depth: uint8(depth)})
	}
	return buckets
}
