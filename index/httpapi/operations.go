package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/rerank"
)

func writeCost(request []byte) int64 { return itemCost + workCost*int64(len(request)) }

func (c *call) documentToWrite(ctx context.Context, request []byte) (index.Document, error) {
	if err := c.reserve(ctx, writeCost(request)); err != nil {
		return index.Document{}, err
	}
	return decodeDocument(request)
}

func (c *call) add(ctx context.Context, request []byte) (answer, error) {
	document, err := c.documentToWrite(ctx, request)
	if err != nil {
		return nil, err
	}
	store := c.x.Add
	if c.parameters.Replace {
		store = c.x.Put
	}
	return receipt{document.ID, statusStored}, store(ctx, document)
}

func (c *call) admit(ctx context.Context, request []byte) (answer, error) {
	document, err := c.documentToWrite(ctx, request)
	if err != nil {
		return nil, err
	}
	outcome, err := c.x.Admit(ctx, document, c.parameters)
	return verdictOn(outcome), err
}

func (c *call) delete(ctx context.Context, request []byte) (answer, error) {
	id, err := decodeID(request)
	if err != nil {
		return nil, err
	}
	return receipt{id, statusDeleted}, c.x.Delete(ctx, id)
}

func (c *call) lookUp(ctx context.Context, id string) (index.Document, error) {
	if err := c.reserveForRead(ctx, 0); err != nil {
		return index.Document{}, err
	}
	return c.x.Get(ctx, id)
}

func (c *call) get(ctx context.Context, request []byte) (answer, error) {
	id, err := decodeID(request)
	if err != nil {
		return nil, err
	}
	document, err := c.lookUp(ctx, id)
	return documentAnswer(document), err
}

// getOrNull is get for a stream, which a missing id does not end.
func (c *call) getOrNull(ctx context.Context, request []byte) (answer, error) {
	document, err := c.get(ctx, request)
	if errors.Is(err, index.ErrNotFound) {
		return nil, nil
	}
	return document, err
}

func (c *call) compare(ctx context.Context, request []byte) (answer, error) {
	r, err := decode[compareRequest](request)
	if err != nil {
		return nil, err
	} else if r.A == nil || r.B == nil {
		return nil, invalid(`give the two texts as "a" and "b"`)
	} else if err := c.reserveForRead(ctx, len(request)); err != nil {
		return nil, err
	}
	comparison, err := rerank.Compare(ctx, *r.A, *r.B, rerank.Options{Shingler: c.x.Shingler()})
	return comparisonAnswer{comparison}, err
}

// The defaults of a query are those of the command.
const defaultTop = 10

var defaultMeasures = []rerank.Measure{rerank.Jaccard, rerank.Cosine, rerank.Edit}

func (r *queryRequest) options() (o index.QueryOptions, err error) {
	o = index.QueryOptions{
		Top: defaultTop, Contains: r.Contains, Exhaustive: r.Exhaustive, Where: r.Where,
		Exclude: string(r.Exclude), Measures: r.Measures, Explain: r.Explain,
	}
	if (r.Text == nil) == (r.ID == "") {
		return o, invalid(`give one of "text" and "id"`)
	} else if r.ID != "" && r.Exclude != "" {
		return o, invalid(`a query by "id" leaves out that document, and takes no "exclude"`)
	}
	if r.Threshold != nil {
		o.Threshold, o.Exhaustive = *r.Threshold, o.Exhaustive || *r.Threshold == 0
	}
	if r.Top != nil {
		o.Top = *r.Top
	}
	if r.Scope != nil {
		o.Scope = string(*r.Scope)
	}
	if r.Measures == nil {
		o.Measures = defaultMeasures
	}
	if o.Rank, err = rerank.ParseRank(r.Rank, nil); err != nil {
		return o, invalid("%.500v", err)
	}
	return o, nil
}

func (c *call) query(ctx context.Context, request []byte) (answer, error) {
	r, err := decode[queryRequest](request)
	if err != nil {
		return nil, err
	}
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	if r.ID != "" {
		own, err := c.lookUp(ctx, string(r.ID))
		if err != nil {
			return nil, err
		}
		if r.Text, options.Exclude = &own.Text, own.ID; r.Scope == nil {
			options.Scope = own.Scope
		}
	}
	result, err := c.search(ctx, *r.Text, options)
	return (*queryAnswer)(&result), err
}

// fewHits is the most that a query may gather while others run.
const fewHits = 100

// search is Query with a bound on the hits held, which never cuts an answer short.
func (c *call) search(ctx context.Context, text string, options index.QueryOptions) (index.Result, error) {
	upTo := func(most int) (result index.Result, whole bool, err error) {
		capped := options
		capped.Top = min(cmp.Or(options.Top, most), most)
		if err = c.reserveForRead(ctx, len(text)); err == nil {
			result, err = c.x.Query(ctx, text, capped)
		}
		return result, capped.Top == options.Top || result.Work.Matches <= most, err
	}
	if !options.Exhaustive && !options.Contains {
		if result, whole, err := upTo(fewHits); whole || err != nil {
			return result, err
		}
	}
	c.working.release()
	turn := lease{pool: &c.limits.scans}
	defer turn.release()
	if err := turn.grow(ctx, 1, c.options.Timeout/2); err != nil {
		return index.Result{}, err
	}
	result, whole, err := upTo(c.limits.hits)
	if err == nil && !whole {
		err = &Error{codeTooLarge, fmt.Sprintf("%d documents match, and the server's memory allows %d in an answer: lower top, or raise the threshold", result.Work.Matches, c.limits.hits)}
	}
	return result, err
}
