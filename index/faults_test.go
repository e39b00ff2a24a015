package index_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/storage/embedded"
)

func openOn(files vfs.FS, readOnly bool) (*index.Index, error) {
	return index.Open(context.Background(), "index", index.Options{Backend: embedded.On(files), Memory: 100 << 10, ReadOnly: readOnly})
}

// A workload adds, replaces, deletes, seals, merges, compacts and reopens. Each step
// is atomic, and states[i] is what the index holds after i of them.
type workload struct {
	steps  []func(context.Context, *index.Index) error // nil reopens
	states []map[string]string
}

func newWorkload() *workload {
	w := &workload{states: []map[string]string{{}}}
	step := func(do func(context.Context, *index.Index) error, put []index.Document, deleted ...string) {
		state := maps.Clone(w.states[len(w.states)-1])
		for _, d := range put {
			state[d.ID] = d.Text
		}
		for _, id := range deleted {
			delete(state, id)
		}
		w.steps, w.states = append(w.steps, do), append(w.states, state)
	}
	batch := func(first, n int) (documents []index.Document) {
		for i := first; i < first+n; i++ {
			documents = append(documents, index.Document{ID: fmt.Sprint(i), Text: fmt.Sprint("text ", i, " of step ", len(w.steps))})
		}
		return documents
	}
	put := func(documents []index.Document) {
		step(func(ctx context.Context, x *index.Index) error { return x.Put(ctx, documents...) }, documents)
	}
	for first := 0; first < 100; first += 20 {
		put(batch(first, 30))
	}
	step(func(ctx context.Context, x *index.Index) error { return x.Delete(ctx, "1", "50") }, nil, "1", "50")
	step(nil, nil)
	put(append(batch(200, 2), index.Document{ID: "large", Text: "large" + strings.Repeat(" ", 1<<20)})) // skips pebble's log
	first, second := batch(100, 30), batch(0, 30)
	step(func(ctx context.Context, x *index.Index) error {
		return x.Transaction(ctx, func(tx *index.Index) error {
			return errors.Join(tx.Put(ctx, first...), tx.Put(ctx, second...), tx.Delete(ctx, "large"))
		})
	}, slices.Concat(first, second), "large")
	step(func(ctx context.Context, x *index.Index) error {
		_, err := x.DeleteFunc(ctx, func(d index.Document) bool { return strings.HasPrefix(d.ID, "20") })
		return err
	}, nil, "20", "200", "201")
	step(func(ctx context.Context, x *index.Index) error { return x.Repair(ctx) }, nil)
	put(batch(300, 1))
	return w
}

// run counts the steps that were acknowledged, and stops at the first error.
func (w *workload) run(files vfs.FS, done *atomic.Int64) error {
	x, err := openOn(files, false)
	for _, step := range w.steps {
		if err != nil {
			break
		} else if step != nil {
			err = step(context.Background(), x)
		} else if err = x.Close(); err == nil {
			x, err = openOn(files, false)
		}
		if err == nil {
			done.Add(1)
		}
	}
	if x != nil {
		err = errors.Join(err, x.Close())
	}
	return err
}

// verify checks that the files hold the state after some step from least to most,
// for a reader and for a writer, and that the index can go on.
func (w *workload) verify(t *testing.T, what string, files vfs.FS, least, most int64) {
	t.Helper()
	for _, readOnly := range []bool{true, false} {
		x, err := openOn(files, readOnly)
		if readOnly && least == 0 && errors.Is(err, index.ErrNoIndex) {
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", what, err)
		}
		got := contents(t, x)
		if !slices.ContainsFunc(w.states[least:min(int(most)+1, len(w.states))], func(state map[string]string) bool { return maps.Equal(got, state) }) {
			t.Fatalf("%s: %d documents are not the state after step %d to %d", what, len(got), least, most)
		}
		if !readOnly {
			err = x.Add(t.Context(), index.Document{ID: "later", Text: "goes on"})
		}
		if err = errors.Join(err, x.Check(t.Context()), x.Close()); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

func TestCrashAtEveryFileOperation(t *testing.T) {
	type crash struct {
		what        string
		files       *vfs.MemFS
		least, most int64
	}
	var (
		w       = newWorkload()
		disk    = vfs.NewCrashableMem()
		random  = rand.New(rand.NewPCG(1, 1))
		done    atomic.Int64
		mu      sync.Mutex
		crashes []crash
	)
	must(t, w.run(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			// A power cut loses what was not synced, and a killed process loses nothing.
			for _, survives := range []int{0, 100} {
				least := done.Load()
				files := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: survives, RNG: random})
				what := fmt.Sprintf("crash before operation %v on %s, keeping %d%% of unsynced data", op.Kind, op.Path, survives)
				crashes = append(crashes, crash{what, files, least, done.Load() + 1})
			}
		}
		return nil
	})), &done))
	t.Logf("%d crashes", len(crashes))
	for i, c := range crashes {
		w.verify(t, c.what, c.files, c.least, c.most)
		crashes[i] = crash{}
	}
}

func TestFailEveryFileOperation(t *testing.T) {
	w := newWorkload()
	for k := int64(1); ; k++ {
		var count, done atomic.Int64
		var failed atomic.Value
		disk := vfs.NewCrashableMem()
		err := w.run(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			// Reads of pages are legion, and damage to them has its own test.
			if op.Kind == errorfs.OpFileReadAt || count.Add(1) != k {
				return nil
			}
			failed.Store(fmt.Sprintf("failure of operation %d, %v on %s", k, op.Kind, op.Path))
			return &fs.PathError{Op: "simulated", Path: op.Path, Err: syscall.ENOSPC}
		})), &done)
		what, injected := failed.Load().(string)
		if !injected {
			must(t, err)
			t.Logf("%d failures", k-1)
			return
		}
		if err != nil && !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("%s: the error hides its cause: %v", what, err)
		}
		w.verify(t, what, disk.CrashClone(vfs.CrashCloneCfg{}), done.Load(), done.Load()+1)
	}
}

// TestDamageIsNeverAWrongAnswer spoils each file in several ways.
func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	ctx, original := t.Context(), t.TempDir()
	documents := templated(1500)
	for _, part := range [][]index.Document{documents[:1400], documents[1400:1450], documents[1450:]} {
		x := open(t, original, byWord)
		must(t, errors.Join(x.Add(ctx, part...), x.Close()))
	}
	// use returns nil if the index works, and fails the test if it is wrong.
	use := func(what, folder string, repair bool) error {
		x, err := index.Open(ctx, folder, index.Options{ReadOnly: !repair, MustExist: true})
		if err != nil {
			return err
		}
		defer x.Close()
		if repair {
			if err := x.Repair(ctx); err != nil {
				return err
			}
		}
		for i := 0; i < len(documents); i += 99 {
			result, err := x.Query(ctx, documents[i].Text, index.QueryOptions{Threshold: 1})
			if err != nil {
				return err
			} else if len(result.Hits) != 1 || result.Hits[0].Text != documents[i].Text {
				t.Fatalf("%s: a wrong answer: %d hits", what, len(result.Hits))
			}
		}
		return x.Check(ctx)
	}
	names, err := filepath.Glob(filepath.Join(original, "pebble", "*"))
	must(t, err)
	repaired := 0
	for _, name := range append(names, filepath.Join(original, "simidx.json")) {
		content, err := os.ReadFile(name)
		must(t, err)
		flipped := func(at int) []byte { return slices.Concat(content[:at], []byte{^content[at]}, content[at+1:]) }
		damages := map[string][]byte{"removed": nil}
		if n := len(content); n > 0 {
			damages["cut short"], damages["flipped early"], damages["flipped midway"], damages["flipped late"] = content[:n/2], flipped(n/100), flipped(n/2), flipped(n-1-n/100)
		}
		for how, damaged := range damages {
			what, folder := filepath.Base(name)+" "+how, t.TempDir()
			must(t, os.CopyFS(folder, os.DirFS(original)))
			path := filepath.Join(folder, strings.TrimPrefix(name, original))
			if must(t, os.Remove(path)); damaged != nil {
				must(t, os.WriteFile(path, damaged, 0o666))
			}
			if err := use(what, folder, false); err == nil {
				continue
			} else if !errors.Is(err, index.ErrDamaged) && !errors.Is(err, index.ErrNoIndex) {
				t.Errorf("%s: %v", what, err)
			}
			if err := use(what, folder, true); err == nil {
				repaired++
			} else if !errors.Is(err, index.ErrDamaged) {
				t.Errorf("%s, on repair: %v", what, err)
			}
		}
	}
	if repaired < 5 {
		t.Errorf("only %d kinds of damage were repaired, and the segment's file has five", repaired)
	}
}
