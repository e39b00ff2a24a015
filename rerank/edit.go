package rerank

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/simidx/simidx/rerank/internal/align"
)

// The ways in which [EditDistance] and [Align] give up.
var (
	ErrCutOff    = align.ErrCutOff    // the distance is above [EditOptions.CutOff]
	ErrWorkLimit = align.ErrWorkLimit // finding it would pass [EditOptions.WorkLimit]
)

const (
	// DefaultWorkLimit is about a second of work. A step is one turn of an inner loop.
	DefaultWorkLimit = 400_000_000
	// NoWorkLimit lets an edit distance take as long as it needs.
	NoWorkLimit = math.MaxInt64
	// MaxCost is the highest price of an edit.
	MaxCost = 1_000_000

	maxEditBytes = 1 << 29 // so that a row fits 32 bits, also once NFC has tripled a text
)

// Costs are the prices of edits to the first text, up to [MaxCost]. Zero means 1.
type Costs struct{ Insert, Delete, Substitute int }

func (c Costs) filled() align.Costs {
	return align.Costs{Insert: max(1, c.Insert), Delete: max(1, c.Delete), Substitute: max(1, c.Substitute)}
}

// EditOptions choose an edit distance. The zero value is Levenshtein's over the
// code points of the texts in NFC, case kept.
type EditOptions struct {
	// Words compares words: what lies between spaces, or one character of a script
	// that is written without them. The spaces themselves are free.
	Words bool
	Costs Costs
	// CutOff, if above 0, is the largest distance of interest. It saves time.
	CutOff int
	// WorkLimit bounds the steps spent on finding the distance. Zero means
	// [DefaultWorkLimit].
	WorkLimit int64
}

// plain reports whether the options leave short texts nothing to heed.
func (o *EditOptions) plain() bool {
	return !o.Words && o.Costs.Insert|o.Costs.Delete|o.Costs.Substitute|o.CutOff == 0 && o.WorkLimit >= 0
}

func (o EditOptions) check() error {
	c := o.Costs
	if min(c.Insert, c.Delete, c.Substitute) < 0 || max(c.Insert, c.Delete, c.Substitute) > MaxCost {
		return fmt.Errorf("an edit's cost must be from 1 to %d", MaxCost)
	}
	if o.CutOff < 0 || o.WorkLimit < 0 {
		return fmt.Errorf("an edit distance's cut-off (%d) and work limit (%d) may not be negative", o.CutOff, o.WorkLimit)
	}
	return nil
}

// Edits says how far one text is from another.
type Edits struct {
	Distance int
	// Similarity is 1 minus the distance's share of the most that texts of these
	// lengths can need, which at unit costs is the longer length. It is 1 for two
	// empty texts.
	Similarity float64
}

func newEdits(distance, n, m int, costs align.Costs) Edits {
	shorter := min(n, m)
	most := (n-shorter)*costs.Delete + (m-shorter)*costs.Insert + shorter*min(costs.Substitute, costs.Insert+costs.Delete)
	return editsOutOf(distance, most)
}

func editsOutOf(distance, most int) Edits {
	return Edits{distance, 1 - float64(distance)/float64(max(1, most))}
}

// EditDistance returns the least cost of the edits that turn a into b. A byte that
// is not UTF-8 counts as a character.
func EditDistance(ctx context.Context, a, b string, options EditOptions) (Edits, error) {
	if options.plain() {
		if edits, ok := shortDistance(a, b); ok {
			return edits, nil
		}
	}
	editor := editors.Get().(*editor)
	defer editor.release(len(a) + len(b))
	return editor.run(ctx, &a, &b, options, false)
}

// Align is [EditDistance] with an alignment of exactly that cost. It needs memory
// in proportion to the texts' lengths.
func Align(ctx context.Context, a, b string, options EditOptions) (Alignment, error) {
	if options.plain() {
		if edits, runs, by := shortAlignment(a, b); runs != nil {
			return Alignment{Edits: edits, a: a, b: b, runs: runs, unit: by}, nil
		}
	}
	editor := editors.Get().(*editor)
	defer editor.release(len(a) + len(b))
	normalA, normalB := a, b
	edits, err := editor.run(ctx, &normalA, &normalB, options, true)
	if err != nil {
		return Alignment{}, err
	}
	alignment := Alignment{Edits: edits, a: a, b: b, runs: slices.Clone(editor.scratch.Runs)}
	if editor.unit == byByte {
		return alignment, nil
	}
	alignment.locate(normalA, normalB, editor.unit)
	for side, texts := range [...][2]string{{a, normalA}, {b, normalB}} {
		if texts[0] != texts[1] {
			if err := restore(ctx, texts[0], alignment.ends[side]); err != nil {
				return Alignment{}, err
			}
		}
	}
	return alignment, nil
}

// An editor holds the memory that edit distances reuse.
type editor struct {
	scratch  align.Scratch
	unit     unit // of the last run
	alphabet alphabet
	narrow   sequences[uint8]
	medium   sequences[uint16]
	wide     sequences[uint32]
}

var editors = sync.Pool{New: func() any { return new(editor) }}

// largestReused is the size of text above which buffers are not worth holding on to.
const largestReused = 4 << 20

func (e *editor) release(bytes int) {
	if bytes <= largestReused {
		editors.Put(e)
	}
}

// run puts the two texts in NFC, and compares them.
func (e *editor) run(ctx context.Context, a, b *string, options EditOptions, aligned bool) (Edits, error) {
	if err := options.check(); err != nil {
		return Edits{}, err
	}
	if max(len(*a), len(*b)) > maxEditBytes {
		return Edits{}, ErrWorkLimit
	}
	job := align.Job{Costs: options.Costs.filled(), CutOff: options.CutOff, Work: options.WorkLimit, Align: aligned}
	if job.CutOff == 0 {
		job.CutOff = math.MaxInt
	}
	if job.Work == 0 {
		job.Work = DefaultWorkLimit
	}
	switch {
	case options.Words:
		if err := normalise(ctx, a, b); err != nil {
			return Edits{}, err
		}
		e.unit = byWord
		return e.compareWords(ctx, *a, *b, job)
	case isASCII(*a) && isASCII(*b):
		e.unit, job.Alphabet = byByte, asciiSymbols
		e.narrow.size(len(*a), len(*b))
		copy(e.narrow.a, *a)
		copy(e.narrow.b, *b)
		return e.narrow.compare(ctx, &e.scratch, job)
	}
	return e.compareCharacters(ctx, a, b, job)
}
