package httpapi

import (
	"context"
	"errors"

	"github.com/simidx/simidx/index"
)

func (s *stream) add(ctx context.Context) (int, error) {
	return s.ingest(ctx, index.IngestOptions{NoCheck: true}, func(o index.Outcome) answer { return receipt{o.ID, statusStored} })
}

func (s *stream) admit(ctx context.Context) (int, error) {
	options := index.IngestOptions{Threshold: s.parameters.Threshold, Exhaustive: s.parameters.Exhaustive}
	return s.ingest(ctx, options, func(o index.Outcome) answer { return verdictOn(o) })
}

// An openLine is read, and not yet on disk. The last one of a stream has only an error.
type openLine struct {
	number      int
	document    index.Document
	err         error
	own, shared lease
}

func (l *openLine) release() {
	l.document = index.Document{}
	l.own.release()
	l.shared.release()
}

// How far a stream reads ahead, which is what slows a client to the pace of the disk.
const (
	windowLines = 2048
	windowShare = 4 // one stream's part of the pool of working bytes
)

// ingest stores a stream's documents, as many at a time as have arrived, and
// answers each once it is on disk.
func (s *stream) ingest(ctx context.Context, options index.IngestOptions, answerTo func(index.Outcome) answer) (int, error) {
	if s.parameters.Replace {
		options.IDs = index.Overwrite
	}
	lines := make(chan *openLine, windowLines)
	go s.readAhead(ctx, lines)
	defer func() {
		go func() { // the reader may be waiting for the client, and the last answer must not
			for line := range lines {
				line.release()
			}
		}()
	}()
	for {
		first := <-lines
		if first.err != nil {
			return endOrFailure(first.number, first.err)
		}
		batch, answers, err := s.storeBatch(ctx, first, lines, options, answerTo)
		for i, result := range answers {
			if err := s.answer(batch[i].number, result); err != nil {
				return batch[i].number, err
			}
		}
		if err != nil {
			return endOrFailure(batch[len(answers)].number, err)
		}
	}
}

// readAhead decodes lines until one has an error, which may be io.EOF.
func (s *stream) readAhead(ctx context.Context, lines chan<- *openLine) {
	defer close(lines)
	var window pool
	window.init(s.limits.working.size / windowShare)
	for {
		request, number, err := s.in.next(ctx)
		line := &openLine{number: number, own: lease{pool: &window}, shared: lease{pool: &s.limits.working}}
		if err == nil {
			err = line.own.grow(ctx, writeCost(request), 2*s.options.Timeout)
		}
		if err == nil {
			err = line.shared.grow(ctx, writeCost(request), s.options.Timeout)
		}
		if err == nil {
			line.document, err = decodeDocument(request)
		}
		if line.err = err; err != nil {
			line.release()
		}
		if lines <- line; err != nil {
			return
		}
	}
}

// storeBatch stores first and the lines queued behind it. It returns them, the
// answers to those that are on disk, and the error of the next.
//
// Streams take turns. Side by side, each would have to check again all that the
// others commit, and would keep buffers of its own.
func (s *stream) storeBatch(ctx context.Context, first *openLine, queued <-chan *openLine, options index.IngestOptions, answerTo func(index.Outcome) answer) (batch []*openLine, answers []answer, err error) {
	batch = []*openLine{first}
	defer func() {
		for _, line := range batch {
			line.release()
		}
	}()
	turn := lease{pool: &s.limits.batches}
	defer turn.release()
	if err := turn.grow(ctx, 1, s.options.Timeout); err != nil {
		return batch, nil, err
	}
	documents := []index.Document{first.document}
	for range len(queued) {
		line := <-queued
		if batch = append(batch, line); line.err == nil {
			documents = append(documents, line.document)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	// Ingest syncs as it ends: after the turn, so that streams share syncs.
	for outcome, err := range s.x.Ingest(ctx, index.Values(documents...), options) {
		if err != nil {
			refusal := public(err, s.options.OnError)
			if !errors.Is(refusal, index.ErrInvalid) && !errors.Is(refusal, index.ErrExists) {
				answers = nil // it may be the sync that failed
			}
			return batch, answers, refusal
		}
		if answers = append(answers, answerTo(outcome)); len(answers) == len(documents) {
			turn.release()
		}
	}
	return batch, answers, batch[len(batch)-1].err
}
