package recommend

import (
	"context"
	"errors"
	"fmt"
	"math"
)

const reasonsShown = 3

// ErrUnknownItem is returned for an item that nobody has rated.
var ErrUnknownItem = errors.New("unknown item")

// A Suggestion is an item that a user has not rated and is likely to.
type Suggestion struct {
	Item string `json:"item"`
	// Score orders the list. It weighs how much evidence there is, and so does
	// not follow Rating. It is 0 for an item that is listed only for its likes.
	Score  float64 `json:"score"`
	Rating float64 `json:"rating"` // The predicted rating.
	Likes  int     `json:"likes"`  // How many users liked the item.
	// Because holds the strongest reasons: the user's own ratings of like items,
	// or for UserUser, like users' ratings of this one. It is empty for an item
	// that is listed for its popularity.
	Because []Rating `json:"because,omitempty"`
}

// Predict estimates the user's rating of the item. An unknown user gets the
// item's damped average.
func (m *Model) Predict(user, item string) (float64, error) {
	number := m.items.find(item)
	if number == unknown {
		return 0, fmt.Errorf("%w %q: nobody has rated it", ErrUnknownItem, item)
	}
	w := m.workspace()
	defer m.workspaces.Put(w)
	return m.predict(w, m.users.find(user), number), nil
}

func (m *Model) predict(w *workspace, user, item int32) float64 {
	rating := m.baseline(user, item)
	switch {
	case user == unknown || item == unknown:
	case m.options.Method == Factorisation:
		rating += m.factorOffset(user, item)
	default:
		rating += m.neighbourOffset(w, user, item)
	}
	return m.clamp(rating)
}

// Recommend lists the best top items that the user has not rated, or all of
// them if top is 0. Where the method has too little to go on, as for an unknown
// user, the most liked items fill the list.
func (m *Model) Recommend(ctx context.Context, user string, top int) ([]Suggestion, error) {
	if top < 0 {
		return nil, fmt.Errorf("%w: top must not be negative, but is %d", ErrBadOptions, top)
	}
	if top == 0 {
		top = len(m.items.ids)
	}
	w := m.workspace()
	defer m.workspaces.Put(w)
	number := m.users.find(user)
	list, err := m.rank(ctx, w, number, top)
	if err != nil {
		return nil, err
	}
	reasons, err := m.explain(ctx, w, number, list)
	if err != nil {
		return nil, err
	}
	suggestions := make([]Suggestion, len(list))
	for i, item := range list {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		suggestions[i] = Suggestion{
			Item:    m.items.ids[item.at],
			Score:   item.score,
			Rating:  m.predict(w, number, item.at),
			Likes:   m.likes[item.at],
			Because: reasons[i],
		}
	}
	return suggestions, nil
}

// rank chooses a list. Sorting by predicted rating would fill it with obscure
// items that one or two people loved, so every method adds up evidence instead.
func (m *Model) rank(ctx context.Context, w *workspace, user int32, top int) ([]scored, error) {
	if user == unknown {
		return m.fillWithPopular(nil, user, top), nil
	}
	clear(w.votes)
	if m.options.Method == Factorisation {
		m.factorVotes(w, user)
	} else if err := m.eachVote(ctx, w, user, func(item, _ int32, vote float64) { w.votes[item] += vote }); err != nil {
		return nil, err
	}
	for _, c := range m.users.rows[user] {
		w.votes[c.at] = 0
	}
	w.top.reset(top)
	for item, vote := range w.votes {
		if vote > 0 {
			w.top.offer(int32(item), vote)
		}
	}
	return m.fillWithPopular(w.top.sorted(), user, top), nil
}

// enthusiasm is a rating's weight as a vote. Choosing an item at all says
// something, so it turns negative only a standard deviation below the mean.
func (m *Model) enthusiasm(rating float64) float64 {
	return (rating-m.mean)/m.deviation + 1
}

// eachVote visits the neighbours' votes for items. The source of a vote is an
// item that the user rated or, for UserUser, another user.
func (m *Model) eachVote(ctx context.Context, w *workspace, user int32, visit func(item, source int32, vote float64)) error {
	if m.options.Method == UserUser {
		for _, neighbour := range m.neighbours(w, user) {
			for _, c := range m.users.rows[neighbour.at] {
				visit(c.at, neighbour.at, neighbour.score*m.enthusiasm(c.value))
			}
		}
		return ctx.Err()
	}
	for _, c := range m.users.rows[user] {
		if err := ctx.Err(); err != nil {
			return err
		}
		enthusiasm := m.enthusiasm(c.value)
		for _, neighbour := range m.neighbours(w, c.at) {
			visit(neighbour.at, c.at, neighbour.score*enthusiasm)
		}
	}
	return nil
}

// factorVotes scales each item's likes by how far this user's taste favours it.
func (m *Model) factorVotes(w *workspace, user int32) {
	for item, likes := range m.likes {
		if likes > 0 {
			w.votes[item] = float64(likes) * math.Exp(m.factorOffset(user, int32(item))/m.deviation)
		}
	}
}

func (m *Model) fillWithPopular(list []scored, user int32, top int) []scored {
	listed := make(map[int32]bool, len(list))
	for _, item := range list {
		listed[item.at] = true
	}
	for _, item := range m.popular {
		if len(list) == top {
			break
		}
		if _, rated := m.ratingOf(user, item.at); !rated && !listed[item.at] {
			list = append(list, scored{at: item.at})
		}
	}
	return list
}

// explain finds the ratings that did most for each item of a list.
func (m *Model) explain(ctx context.Context, w *workspace, user int32, list []scored) ([][]Rating, error) {
	sources := map[int32]*best{}
	for _, item := range list {
		if item.score > 0 {
			sources[item.at] = &best{limit: reasonsShown}
		}
	}
	credit := func(item, source int32, vote float64) {
		if top := sources[item]; top != nil && vote > 0 {
			top.offer(source, vote)
		}
	}
	var err error
	switch {
	case len(sources) == 0:
	case m.options.Method == Factorisation:
		err = m.eachFactorReason(ctx, user, list, credit)
	default:
		err = m.eachVote(ctx, w, user, credit)
	}
	reasons := make([][]Rating, len(list))
	for i, item := range list {
		if top := sources[item.at]; top != nil {
			for _, source := range top.sorted() {
				rater, rated := user, source.at
				if m.options.Method == UserUser {
					rater, rated = source.at, item.at
				}
				value, _ := m.ratingOf(rater, rated)
				reasons[i] = append(reasons[i], Rating{m.users.ids[rater], m.items.ids[rated], value})
			}
		}
	}
	return reasons, err
}

// eachFactorReason credits the items that the user liked more than expected, by
// how far they point the way of each listed item.
func (m *Model) eachFactorReason(ctx context.Context, user int32, list []scored, credit func(item, source int32, vote float64)) error {
	for _, c := range m.users.rows[user] {
		if err := ctx.Err(); err != nil {
			return err
		}
		if c.residual > 0 {
			for _, item := range list {
				credit(item.at, c.at, c.residual*dot(m.vector(&m.items, c.at), m.vector(&m.items, item.at)))
			}
		}
	}
	return nil
}
