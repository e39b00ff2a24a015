package topics

import "math"

// The sampler's inner loop. A token's new topic k is drawn in proportion to
//
//	(uses in its document + alpha[k]) × (uses of its term + beta) × scale[k]
//
// by a race: each weight is divided by an exponential variate, and the largest
// wins. That needs no running sum, so it vectorises, and a maximum does not
// depend on the order of evaluation, so every kernel draws the same topic.

const (
	// chunk tokens are drawn against the same counts, so that none waits for
	// another. Few of them share a document or a term.
	chunk = 128

	// topicBits of a score's mantissa are replaced by its topic.
	topicBits = 10
	topicMask = 1<<topicBits - 1

	// A token's variates start at a random one of 1<<noiseBits places, few
	// enough to stay in the first-level cache.
	noiseBits = 12

	// Knuth's MMIX generator picks the place.
	multiplier = 6364136223846793005
	increment  = 1442695040888963407
)

// A token is one use of a term. doc and term are rows of the count tables.
type token struct {
	doc, term, topic uint32
}

// A race holds what a kernel reads and writes. Rows are stride long: topics,
// padded to whole vectors with a scale of zero.
type race struct {
	docs, terms    []int32   // topic counts
	moved          []int32   // the change to each topic's total
	drawn          []uint32  // a new topic for each token of a chunk
	alpha, scale   []float32 // scale is 1 / (total + beta × terms)
	noise          []float32 // reciprocals of exponential variates
	topics, stride int
	random         uint64
	beta           float32
}

// drawGeneric is the definition of what the vector kernels do.
func drawGeneric(r *race, tokens []token) {
	alpha := r.alpha[:r.topics]
	scale := r.scale[:len(alpha)]
	for i, t := range tokens {
		r.random = r.random*multiplier + increment
		noise := r.noise[r.random>>(64-noiseBits):][:len(alpha)]
		doc := r.docs[int(t.doc)*r.stride:][:len(alpha)]
		term := r.terms[int(t.term)*r.stride:][:len(alpha)]
		doc[t.topic]-- // a token does not count itself
		term[t.topic]--
		var best uint32
		for k, a := range alpha {
			score := (float32(doc[k]) + a) * (float32(term[k]) + r.beta) * (scale[k] * noise[k])
			best = max(best, math.Float32bits(score)&^topicMask|uint32(k))
		}
		doc[t.topic]++
		term[t.topic]++
		r.drawn[i] = best & topicMask
	}
}

// move gives tokens the topics that were drawn for them.
func (r *race) move(tokens []token) {
	// Listing the changes first spares a branch that cannot be predicted.
	var changed [chunk]uint8
	drawn, changes := r.drawn[:len(tokens)], 0
	for i := range tokens {
		changed[changes%chunk] = uint8(i)
		changes += int(-(tokens[i].topic ^ drawn[i]) >> 31)
	}
	docs, terms, moved, stride := r.docs, r.terms, r.moved, r.stride
	for _, i := range changed[:changes] {
		t := &tokens[i]
		doc, term, from, to := int(t.doc)*stride, int(t.term)*stride, int(t.topic), int(drawn[i])
		docs[doc+from]--
		docs[doc+to]++
		terms[term+from]--
		terms[term+to]++
		moved[from]--
		moved[to]++
		t.topic = uint32(to)
	}
}

// A kernel draws a topic for each of up to chunk tokens. Its rows are a multiple of lanes long.
type kernel struct {
	name  string
	lanes int
	draw  func(*race, []token)
}

// kernels lists those that this CPU runs, fastest first.
func kernels() []kernel { return append(vectorKernels(), kernel{"go", 1, drawGeneric}) }
