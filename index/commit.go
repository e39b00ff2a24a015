package index

import (
	"context"
	"errors"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

// A loop is the one decision loop behind every write. It probes a batch in
// parallel against a known version of the store; decides in input order, checking
// each item only against what has changed since; and commits if the version still
// holds. If it does not, the loop reads the changes and decides again.
type loop struct {
	x           *Index
	onDuplicate func(context.Context, Document, Match) (Action, error)
	// Shingle postings, which only a stream lives long enough to pay for.
	crowd *crowd
	exact *prefixes

	probed, base storage.Version
	others       []otherCommit   // added between probed and base
	othersGone   *roaring.Bitmap // removed between them
	overlay      overlay
	batch        storage.Batch
	search       search
	failure      error // of the item at which a stream stopped
}

type otherCommit struct {
	number uint32
	subject
}

// An item is one document on its way through the loop.
type item struct {
	subject
	rule     *rule
	request  *request // all of whose items count or none; nil in a stream
	probe    search
	outside  *Match // in the index that a stream is checked against
	asked    *asked
	textHash uint64
	repeated []candidate // the stored document with the same text, if that spared the analysis

	refused bool
	err     error // it stops a stream, and fails a request
	outcome Outcome
}

// A rule says what to do with an item.
type rule struct {
	reach  *reach // nil to store it unchecked
	ids    IDPolicy
	remove bool // the item is only an id, to delete
	pass   bool // store nothing
}

const (
	// optimisticTries is how often the loop races other writers before it makes them wait.
	optimisticTries = 2
	// mostCaughtUp is the most new documents to check in order. After more, probing
	// again is cheaper.
	mostCaughtUp = 8192
)

// run decides and commits items, up to the first of a stream that fails. It
// returns how many that is. The caller makes them durable.
func (l *loop) run(ctx context.Context, items []item) (decided int, err error) {
	// Loops of one process take turns: racing, each would redo the others' work.
	turn := l.x.turn
	if !parallel.Send(ctx, turn, struct{}{}) {
		return 0, ctx.Err()
	}
	defer func() { <-turn }()
	defer l.letGo()
	if err := l.probe(ctx, l.x, items); err != nil {
		return 0, err
	}
	attempt := func(x *Index, retry bool) error {
		if retry {
			if err := l.catchUp(ctx, x, items); err != nil {
				return err
			}
		}
		if decided, err = l.decideAll(ctx, x, items); err != nil {
			return err
		}
		return l.commit(ctx, x)
	}
	for try := 0; ; try++ {
		if try < optimisticTries {
			err = attempt(l.x, try > 0)
		} else {
			err = l.x.alone(ctx, func(tx *Index) error { return attempt(tx, true) })
		}
		if !errors.Is(err, storage.ErrConflict) {
			return decided, err
		}
	}
}

func (l *loop) commit(ctx context.Context, x *Index) error {
	if len(l.batch.Documents)+len(l.batch.Remove) == 0 {
		// Nothing is written, but the answers must be those of one moment.
		now, err := x.contents.Version(ctx)
		if err == nil && now != l.base {
			return storage.ErrConflict
		}
		return err
	}
	err := x.contents.Commit(ctx, l.base, &l.batch)
	if err == nil && l.exact != nil {
		l.exact.confirm(l.batch.After(l.base).Next)
	}
	return err
}

// searchGroup is how many searches go to the store together.
func (x *Index) searchGroup(items int) int {
	if x.store.Remote() {
		return max(256, items/x.options.Workers+1)
	}
	return min(64, items/(4*x.options.Workers)+1)
}

func (l *loop) probe(ctx context.Context, x *Index, items []item) (err error) {
	if l.probed, err = x.contents.Version(ctx); err != nil {
		return err
	}
	l.base, l.others, l.othersGone = l.probed, nil, nil
	group := x.searchGroup(len(items))
	probePart := func(_, part int) error {
		searches := make([]*search, 0, group)
		for i := part * group; i < min((part+1)*group, len(items)); i++ {
			it := &items[i]
			if it.probe = it.search(x); it.probe.reach != nil || it.probe.wantID {
				searches = append(searches, &it.probe)
			}
		}
		w := x.searcher()
		defer w.release()
		return w.run(ctx, x.contents, searches...)
	}
	longest := 0
	for i := range items {
		longest = max(longest, len(items[i].Text))
	}
	return promptly(ctx, longest, func() error {
		return parallel.For(ctx, x.options.Workers, (len(items)+group-1)/group, probePart)
	})
}

// checked reports whether the item is compared with the index's own documents.
func (it *item) checked() bool {
	return it.rule.reach != nil && !it.rule.pass && len(it.shingles) > 0 && it.outside == nil
}

// search says what to look up in the buckets for the item.
func (it *item) search(x *Index) search {
	s := search{subject: &it.subject}
	if it.err != nil || it.refused || it.rule.pass || it.repeated != nil {
		return s
	}
	s.wantID = it.rule.ids != Label || !x.throwaway
	// A label may be the id of the very document that it duplicates.
	s.skipHolder = it.rule.ids != Label
	if it.checked() && it.rule.reach.Depth > 0 {
		s.reach = it.rule.reach
	}
	return s
}

func (l *loop) catchUp(ctx context.Context, x *Index, items []item) error {
	now, gone, err := x.contents.Changes(ctx, l.probed)
	if err != nil {
		return err
	}
	if now.Next-l.probed.Next > mostCaughtUp {
		return l.probe(ctx, x, items)
	}
	for record, err := range x.records(ctx, l.base.Next, now.Next) {
		if err != nil {
			return err
		}
		other := otherCommit{record.Number, subject{Document: record.Document}}
		x.derive(&other.Document, &other.entry)
		l.others = append(l.others, other)
	}
	l.base, l.othersGone = now, gone
	return nil
}

// letGo drops every reference to a finished batch, whose documents may be huge.
func (l *loop) letGo() {
	l.others, l.search = nil, search{}
	l.startOver(l.x, nil)
}

// startOver forgets the batch's decisions.
func (l *loop) startOver(x *Index, items []item) {
	depth := math.MaxInt
	for i := range items {
		if reach := items[i].probe.reach; reach != nil {
			depth = min(depth, reach.Depth)
		}
	}
	if depth == math.MaxInt {
		depth = 0
	}
	l.overlay.reset(x.contents, l.probed.Next, depth)
	for i := range l.others {
		l.overlay.add(l.others[i].number, &l.others[i].subject)
	}
	if l.othersGone != nil {
		l.overlay.removed.Or(l.othersGone)
	}
	clear(l.batch.Documents)
	clear(l.batch.Entries)
	l.batch = storage.Batch{Documents: l.batch.Documents[:0], Entries: l.batch.Entries[:0], Remove: l.batch.Remove[:0]}
}
