package topics

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/simidx/simidx/internal/parallel"
)

const (
	// minBlock is about the fewest tokens that are worth a goroutine's waking.
	minBlock = 8192
	maxParts = 128
	// shuffleWindow tokens are mixed, so that those of a chunk seldom share a
	// row, while the rows in use stay in the cache.
	shuffleWindow = 8192
	noiseTable    = 1 << 16
)

// A sampler is a collapsed Gibbs sampler. Documents and terms are each cut into
// parts, which makes a square of blocks of tokens. The blocks on one diagonal
// share no row of counts, so they are sampled at once, with no locks or copies;
// only the topics' totals lag. The cuts depend on the corpus alone and each
// block has its own random numbers, so the result does not depend on workers.
type sampler struct {
	corpus         *Corpus
	kernel         kernel
	topics, stride int
	workers        int
	alpha          []float64
	beta           float64

	parts   int
	blocks  [][]token // row-major, a row for each part of the documents
	rowOf   []uint32  // for each term, its row in terms
	docs    []int32   // topic counts, a row for each document
	terms   []int32
	totals  []int32
	noise   []float32
	races   []race // one for each part
	random  *rand.Rand
	alpha32 []float32 // alpha as the kernels read it
}

func newSampler(ctx context.Context, c *Corpus, o Options, k kernel) (*sampler, error) {
	s := &sampler{
		corpus: c, kernel: k, topics: o.Topics, workers: o.Workers, parts: 1,
		noise:  make([]float32, noiseTable+1<<noiseBits+1<<topicBits),
		random: rand.New(rand.NewPCG(o.Seed, 0x70696373)),
	}
	for s.parts < maxParts && 4*s.parts*s.parts*minBlock <= len(c.uses) {
		s.parts *= 2
	}
	for i := range s.noise {
		s.noise[i] = float32(1 / max(s.random.ExpFloat64(), 1e-7))
	}
	if err := s.cut(ctx, s.dealTerms()); err != nil {
		return nil, err
	}
	return s, s.recount(ctx, unchanged(o.Topics))
}

// unchanged is the renumbering that leaves each topic as it is.
func unchanged(topics int) []uint32 {
	into := make([]uint32, topics)
	for k := range into {
		into[k] = uint32(k)
	}
	return into
}

// dealTerms gives each term, commonest first, to the part with the fewest
// tokens, and keeps each part's rows together. It returns each term's part.
func (s *sampler) dealTerms() []uint8 {
	uses := make([]int, len(s.corpus.words))
	for _, term := range s.corpus.uses {
		uses[term]++
	}
	partOf, load, next := make([]uint8, len(uses)), make([]int, s.parts), make([]uint32, s.parts+1)
	for term, n := range uses {
		part := slices.Index(load, slices.Min(load))
		partOf[term] = uint8(part)
		load[part] += n
		next[part+1]++
	}
	for part := range s.parts {
		next[part+1] += next[part]
	}
	s.rowOf = make([]uint32, len(uses))
	for term, part := range partOf {
		s.rowOf[term] = next[part]
		next[part]++
	}
	return partOf
}

// cut fills the blocks with tokens of random topics.
func (s *sampler) cut(ctx context.Context, partOf []uint8) error {
	c, seed := s.corpus, s.random.Uint64()
	s.blocks = make([][]token, s.parts*s.parts)
	return parallel.For(ctx, s.workers, s.parts, func(_, part int) error {
		first, _ := slices.BinarySearch(c.starts, part*len(c.uses)/s.parts)
		end, _ := slices.BinarySearch(c.starts, (part+1)*len(c.uses)/s.parts)
		sizes, blocks := make([]int, s.parts), make([][]token, s.parts)
		for _, term := range c.uses[c.starts[first]:c.starts[end]] {
			sizes[partOf[term]]++
		}
		for i, size := range sizes {
			blocks[i] = make([]token, 0, size)
		}
		random := rand.NewPCG(seed, uint64(part))
		for doc := first; doc < end; doc++ {
			for _, term := range c.document(doc) {
				bits := random.Uint64()
				topic := uint32(bits >> 32 * uint64(s.topics) >> 32)
				block := append(blocks[partOf[term]], token{uint32(doc), s.rowOf[term], topic})
				last := len(block) - 1
				other := last - int(uint64(uint32(bits))*uint64(last%shuffleWindow+1)>>32)
				block[last], block[other] = block[other], block[last]
				blocks[partOf[term]] = block
			}
		}
		copy(s.blocks[part*s.parts:], blocks)
		return nil
	})
}

// recount moves each token of topic k to topic into[k], and makes the tables
// anew.
func (s *sampler) recount(ctx context.Context, into []uint32) error {
	s.topics = int(slices.Max(into)) + 1
	s.stride = (s.topics + s.kernel.lanes - 1) / s.kernel.lanes * s.kernel.lanes
	s.docs, s.terms = zeroed(s.docs, s.corpus.Documents()*s.stride), zeroed(s.terms, len(s.rowOf)*s.stride)
	s.totals, s.alpha32 = make([]int32, s.stride), make([]float32, s.stride)
	s.races = make([]race, s.parts)
	for i := range s.races {
		padded := (s.stride + 31) &^ 31 // keeps what each part writes on cache lines of its own
		s.races[i] = race{
			docs: s.docs, terms: s.terms, alpha: s.alpha32, topics: s.topics, stride: s.stride,
			moved: make([]int32, s.stride, padded), scale: make([]float32, s.stride, padded), drawn: make([]uint32, chunk),
		}
	}
	return s.eachBlock(ctx, func(r *race, block []token) error {
		for i, t := range block {
			k := into[t.topic]
			block[i].topic = k
			r.docs[int(t.doc)*r.stride+int(k)]++
			r.terms[int(t.term)*r.stride+int(k)]++
			r.moved[k]++
		}
		return nil
	})
}

func zeroed(table []int32, size int) []int32 {
	if cap(table) < size {
		return make([]int32, size)
	}
	clear(table[:size])
	return table[:size]
}

// eachBlock visits the blocks a diagonal at a time, each with fresh random
// numbers, and brings the totals up to date in between.
func (s *sampler) eachBlock(ctx context.Context, visit func(*race, []token) error) error {
	for diagonal := range s.parts {
		for i := range s.races {
			r := &s.races[i]
			r.beta, r.random, r.noise = float32(s.beta), s.random.Uint64(), s.noise[s.random.IntN(noiseTable):]
		}
		err := parallel.For(ctx, s.workers, s.parts, func(_, part int) error {
			return visit(&s.races[part], s.blocks[part*s.parts+(part+diagonal)%s.parts])
		})
		if err != nil {
			return err
		}
		for _, r := range s.races {
			for k, n := range r.moved {
				s.totals[k] += n
			}
			clear(r.moved)
		}
	}
	return nil
}

// sweep draws a new topic for every token.
func (s *sampler) sweep(ctx context.Context) error {
	for k, a := range s.alpha {
		s.alpha32[k] = float32(a)
	}
	smoothing := float32(s.beta * float64(len(s.rowOf)))
	// A small corpus needs its counts fresh, as each token is a large share of them.
	size := min(chunk, 1+len(s.corpus.uses)/(64*s.topics))
	return s.eachBlock(ctx, func(r *race, block []token) error {
		for tokens := range slices.Chunk(block, size) {
			for k := range s.topics {
				r.scale[k] = 1 / (float32(s.totals[k]+r.moved[k]) + smoothing)
			}
			if size == 1 { // here the token's own share of a total matters too
				k := tokens[0].topic
				r.scale[k] = 1 / (float32(s.totals[k]+r.moved[k]-1) + smoothing)
			}
			s.kernel.draw(r, tokens)
			r.move(tokens)
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sampler) docRow(doc int) []int32 { return s.docs[doc*s.stride:][:s.topics] }

func (s *sampler) termRow(term int) []int32 { return s.terms[int(s.rowOf[term])*s.stride:][:s.topics] }
