package rerank

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A Term is one feature of a [Vector].
type Term struct {
	Key    uint64 // a token's hash, or any number that names a feature
	Weight float64
}

// A Vector is a sparse vector: terms in ascending order of Key, each key once,
// with finite weights.
type Vector []Term

// Count returns how often each key occurs, such as each token hash of a text.
func Count(keys []uint64) Vector { return AppendCounts(nil, slices.Clone(keys)) }

// AppendCounts is [Count] into the empty vector dst. It sorts keys in place.
func AppendCounts(dst Vector, keys []uint64) Vector {
	sortKeys(keys)
	for i, key := range keys {
		if i == 0 || key != keys[i-1] {
			dst = append(dst, Term{Key: key})
		}
		dst[len(dst)-1].Weight++
	}
	return dst
}

// sortKeys first spreads a short text's hashes by their top byte, which leaves little
// to compare. That is several times faster than a comparison sort.
func sortKeys(keys []uint64) {
	var spread [512]uint64
	if len(keys) > len(spread) {
		slices.Sort(keys)
		return
	}
	var starts [257]uint16
	for _, key := range keys {
		starts[key>>56+1]++
	}
	for top := range 256 {
		starts[top+1] += starts[top]
	}
	for _, key := range keys {
		spread[starts[key>>56]] = key
		starts[key>>56]++
	}
	for i, key := range spread[:len(keys)] {
		for ; i > 0 && keys[i-1] > key; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = key
	}
}

// Sparse makes a vector from weights by key.
func Sparse(weights map[uint64]float64) Vector {
	vector := make(Vector, 0, len(weights))
	for key, weight := range weights {
		vector = append(vector, Term{key, weight})
	}
	slices.SortFunc(vector, func(a, b Term) int { return cmp.Compare(a.Key, b.Key) })
	return vector
}

// Dense makes a vector whose keys are the positions of values.
func Dense(values ...float64) Vector {
	vector := make(Vector, len(values))
	for i, value := range values {
		vector[i] = Term{uint64(i), value}
	}
	return vector
}

// IDF is the inverse document frequency of a token that frequency of all
// documents have: ln((1+documents)/(1+frequency)) + 1, as in scikit-learn.
func IDF(documents, frequency int) float64 {
	return math.Log(float64(1+documents)/float64(1+frequency)) + 1
}

// AppendWeighted appends to the empty vector dst each term of v, multiplied by the
// factor of its key. With an [IDF] as the factor, counts become TF-IDF.
func (v Vector) AppendWeighted(dst Vector, factor func(key uint64) float64) Vector {
	for _, term := range v {
		dst = append(dst, Term{term.Key, term.Weight * factor(term.Key)})
	}
	return dst
}

// add returns the sum of two vectors, and may reuse the memory of v.
func (v Vector) add(other Vector) Vector {
	// Merging from the back leaves a gap, of one term for each shared key.
	i, end := len(v), len(v)+len(other)
	v = slices.Grow(v, len(other))[:end]
	for _, term := range slices.Backward(other) {
		for ; i > 0 && v[i-1].Key > term.Key; i, end = i-1, end-1 {
			v[end-1] = v[i-1]
		}
		if i > 0 && v[i-1].Key == term.Key {
			i--
			term.Weight += v[i].Weight
		}
		end--
		v[end] = term
	}
	return append(v[:i], v[end:]...)
}

// pairs yields the two weights of each key that either vector has.
func (v Vector) pairs(other Vector) iter.Seq2[float64, float64] {
	return func(yield func(x, y float64) bool) {
		for i, j := 0, 0; i < len(v) || j < len(other); {
			inFirst := j == len(other) || i < len(v) && v[i].Key <= other[j].Key
			inSecond := i == len(v) || j < len(other) && other[j].Key <= v[i].Key
			var x, y float64
			if inFirst {
				x = v[i].Weight
				i++
			}
			if inSecond {
				y = other[j].Weight
				j++
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// unit is the power of two just under the largest weight, or 0 for a zero vector.
// Dividing by it is exact, and keeps sums and squares from overflowing.
func (v Vector) unit() float64 {
	var largest float64
	for _, term := range v {
		if size := math.Abs(term.Weight); size > largest {
			largest = size
		}
	}
	return powerOfTwoBelow(largest)
}

func powerOfTwoBelow(x float64) float64 {
	if x == 0 {
		return 0
	}
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, exponent-1)
}

// Cosine is the cosine of the angle between two vectors. It is 1 when both are
// zero, and 0 when only one is. The cosine distance is 1 minus it.
func (v Vector) Cosine(other Vector) float64 {
	unitX, unitY := v.unit(), other.unit()
	if unitX == 0 || unitY == 0 {
		return oneIf(unitX == unitY)
	}
	var xy, xx, yy float64
	for x, y := range v.pairs(other) {
		x, y := x/unitX, y/unitY
		xy += x * y
		xx += x * x
		yy += y * y
	}
	return max(-1, min(1, xy/math.Sqrt(xx*yy)))
}

// Manhattan is the Minkowski distance of order 1.
func (v Vector) Manhattan(other Vector) float64 {
	var sum float64
	for x, y := range v.pairs(other) {
		sum += math.Abs(x - y)
	}
	return sum
}

// Euclidean is the Minkowski distance of order 2.
func (v Vector) Euclidean(other Vector) float64 {
	largest := v.Chebyshev(other)
	if largest == 0 || math.IsInf(largest, 0) {
		return largest
	}
	unit := powerOfTwoBelow(largest)
	var sum float64
	for x, y := range v.pairs(other) {
		gap := (x - y) / unit
		sum += gap * gap
	}
	return unit * math.Sqrt(sum)
}

// Chebyshev is the Minkowski distance of infinite order: the largest difference.
func (v Vector) Chebyshev(other Vector) float64 {
	var largest float64
	for x, y := range v.pairs(other) {
		largest = max(largest, math.Abs(x-y))
	}
	return largest
}

// Minkowski is the distance of order p, which is above 0 and may be infinite.
func (v Vector) Minkowski(other Vector, p float64) float64 {
	switch p {
	case 1:
		return v.Manhattan(other)
	case 2:
		return v.Euclidean(other)
	}
	largest := v.Chebyshev(other)
	if largest == 0 || math.IsInf(largest, 0) {
		return largest
	}
	var sum float64
	for x, y := range v.pairs(other) {
		if x != y {
			sum += math.Pow(math.Abs(x-y)/largest, p)
		}
	}
	return largest * math.Pow(sum, 1/p)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
