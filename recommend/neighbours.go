package recommend

import (
	"math"
	"slices"
)

// The two neighbour methods are one algorithm. Its peers are the items and its
// witnesses the users who rated two of them, or the other way round.

const (
	// shrinkage is the number of co-rated entries at which a similarity counts half.
	shrinkage = 200.0
	// baselineWeight is the baseline's vote among the neighbours, so that one
	// faint neighbour cannot decide a prediction.
	baselineWeight = 0.15
	// listLength is how many neighbours of each peer feed the top-N lists.
	listLength = 50
)

func (m *Model) sides() (peers, witnesses *side) {
	if m.options.Method == UserUser {
		return &m.users, &m.items
	}
	return &m.items, &m.users
}

// orient turns a user and an item into a peer and a witness.
func (m *Model) orient(user, item int32) (peer, witness int32) {
	if m.options.Method == UserUser {
		return user, item
	}
	return item, user
}

// moments are sums over the entries that two peers, x and y, both have.
type moments struct{ count, xy, xx, yy float64 }

// A workspace holds one row of the similarity matrix, the only part that ever exists.
type workspace struct {
	peer       int32
	met        []int32   // The peers that share a witness with peer.
	similarity []float64 // By peer; 0 unless met.
	shared     []float64 // By peer: the number of co-rated entries.
	moments    []moments
	sums       []struct{ x, y float64 }
	votes      []float64 // By item.
	top        best
}

func (m *Model) workspace() *workspace {
	if w, ok := m.workspaces.Get().(*workspace); ok {
		return w
	}
	peers := len(m.nearest)
	return &workspace{
		peer:       unknown,
		similarity: make([]float64, peers),
		shared:     make([]float64, peers),
		moments:    make([]moments, peers),
		sums:       make([]struct{ x, y float64 }, peers),
		votes:      make([]float64, len(m.items.rows)),
	}
}

// compare fills the workspace with the peer's similarity to every other.
func (m *Model) compare(w *workspace, peer int32) {
	if w.peer == peer {
		return
	}
	for _, other := range w.met {
		w.similarity[other] = 0
	}
	w.peer, w.met = peer, w.met[:0]
	peers, witnesses := m.sides()
	for _, x := range peers.rows[peer] {
		if m.options.Similarity == PearsonBaseline {
			w.addResiduals(x.residual, witnesses.rows[x.at])
		} else {
			w.addValues(x.value, witnesses.rows[x.at])
		}
	}
	for _, other := range w.met {
		s := w.moments[other]
		w.moments[other], w.shared[other] = moments{}, s.count
		if m.options.Similarity == Pearson {
			s = s.centred(w.sums[other].x, w.sums[other].y)
		}
		if norm := s.xx * s.yy; norm > 0 && other != peer {
			w.similarity[other] = s.xy * s.count / (math.Sqrt(norm) * (s.count + shrinkage))
		}
	}
}

func (s *moments) add(x, y float64) {
	s.count++
	s.xy += x * y
	s.xx += x * x
	s.yy += y * y
}

func (s moments) centred(sumX, sumY float64) moments {
	centred := moments{s.count, s.xy - sumX*sumY/s.count, s.xx - sumX*sumX/s.count, s.yy - sumY*sumY/s.count}
	// Constant ratings have no correlation; what is left of them is rounding.
	const rounding = 1e-12
	if centred.xx <= rounding*s.xx || centred.yy <= rounding*s.yy {
		return moments{}
	}
	return centred
}

func (w *workspace) addResiduals(x float64, row []cell) {
	all := w.moments
	for i := range row {
		s := &all[row[i].at]
		if s.count == 0 {
			w.met = append(w.met, row[i].at)
		}
		s.add(x, row[i].residual)
	}
}

func (w *workspace) addValues(x float64, row []cell) {
	for _, y := range row {
		s, sums := &w.moments[y.at], &w.sums[y.at]
		if s.count == 0 {
			w.met = append(w.met, y.at)
			sums.x, sums.y = 0, 0
		}
		s.add(x, y.value)
		sums.x += x
		sums.y += y.value
	}
}

// neighbourOffset is how far from the baseline the nearest rated neighbours put
// the user's rating of the item.
func (m *Model) neighbourOffset(w *workspace, user, item int32) float64 {
	peer, witness := m.orient(user, item)
	m.compare(w, peer)
	_, witnesses := m.sides()
	row := witnesses.rows[witness]
	w.top.reset(m.options.Neighbours)
	for i := range row {
		if similarity := w.similarity[row[i].at]; similarity > 0 {
			w.top.offer(int32(i), similarity)
		}
	}
	sum, weight := 0.0, baselineWeight
	for _, neighbour := range w.top.entries {
		sum += neighbour.score * row[neighbour.at].residual
		weight += neighbour.score
	}
	return sum / weight
}

// neighbours returns the peers that vote in top-N lists, in a repeatable order.
// A list must foresee what is chosen as well as how it is rated, so a peer's
// weight is its similarity times the share of each one's ratings that overlap.
func (m *Model) neighbours(w *workspace, peer int32) []scored {
	if list := m.nearest[peer].Load(); list != nil {
		return *list
	}
	m.compare(w, peer)
	peers, _ := m.sides()
	w.top.reset(listLength)
	for _, other := range w.met {
		if similarity := w.similarity[other]; similarity > 0 {
			overlap := w.shared[other] * w.shared[other] / (float64(len(peers.rows[peer])) * float64(len(peers.rows[other])))
			w.top.offer(other, similarity*overlap)
		}
	}
	list := slices.Clone(w.top.entries)
	m.nearest[peer].Store(&list)
	return list
}
