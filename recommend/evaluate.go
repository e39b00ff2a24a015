package recommend

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/simidx/simidx/internal/parallel"
)

// An Evaluation says how well a model foresaw ratings that it was not trained on.
type Evaluation struct {
	RMSE    float64 `json:"rmse"`
	MAE     float64 `json:"mae"`
	Ranking         // Of the model's lists.
	Popular Ranking `json:"popular"` // Of lists of the most liked items that each user has not rated.

	Ratings int `json:"ratings"` // Held-out ratings.
	Unknown int `json:"unknown"` // Those with an unknown user or item, which the baseline predicts.
	Trained int `json:"trained"` // Those that the model was trained on too, which flatter RMSE and MAE.
	Users   int `json:"users"`   // Those with a held-out like, over whom the rankings are averaged.
}

// A Ranking measures top-N lists against the items that their users went on to like.
type Ranking struct {
	Precision float64 `json:"precision"` // The share of the list that was liked.
	Recall    float64 `json:"recall"`    // The share of the likes that was listed.
	NDCG      float64 `json:"ndcg"`      // Normalised discounted cumulative gain: early hits count more.
}

// A trial is one held-out rating.
type trial struct {
	user, item        int32
	actual, predicted float64
}

// Evaluate scores the model's predictions, and its lists of top items, on
// held-out ratings.
func (m *Model) Evaluate(ctx context.Context, heldOut iter.Seq2[Rating, error], top int) (Evaluation, error) {
	if top < 1 {
		return Evaluation{}, fmt.Errorf("%w: an evaluation needs lists of at least 1 item, not %d", ErrBadOptions, top)
	}
	var (
		result Evaluation
		trials []trial
		likers side // Its cells point into liked.
		liked  names
	)
	err := eachRating(ctx, heldOut, func(r Rating) {
		t := trial{user: m.users.find(r.User), item: m.items.find(r.Item), actual: r.Value}
		trials = append(trials, t)
		if t.user == unknown || t.item == unknown {
			result.Unknown++
		} else if _, rated := m.ratingOf(t.user, t.item); rated {
			result.Trained++
		}
		if m.liked(r.Value) {
			likers.rate(r.User, cell{at: liked.add(r.Item)})
		}
	})
	if err == nil {
		err = m.predictAll(ctx, trials)
	}
	if err == nil {
		result.Ranking, result.Popular, err = m.judgeLists(ctx, &likers, &liked, top)
	}
	if err != nil {
		return Evaluation{}, err
	}
	for _, t := range trials {
		miss := t.predicted - t.actual
		result.RMSE += miss * miss
		result.MAE += math.Abs(miss)
	}
	result.Ratings, result.Users = len(trials), len(likers.ids)
	result.RMSE = math.Sqrt(result.RMSE / float64(len(trials)))
	result.MAE /= float64(len(trials))
	return result, nil
}

// predictAll takes the trials a peer at a time, so that each row of
// similarities is computed once.
func (m *Model) predictAll(ctx context.Context, trials []trial) error {
	groups := make([][]*trial, len(m.nearest)+1) // The first is for unknown peers.
	for i, t := range trials {
		peer, _ := m.orient(t.user, t.item)
		groups[peer+1] = append(groups[peer+1], &trials[i])
	}
	return parallel.For(ctx, m.options.Workers, len(groups), func(_, group int) error {
		w := m.workspace()
		defer m.workspaces.Put(w)
		for _, t := range groups[group] {
			if err := ctx.Err(); err != nil {
				return err
			}
			t.predicted = m.predict(w, t.user, t.item)
		}
		if w.peer != unknown {
			m.neighbours(w, w.peer) // The lists will need it, and its row is at hand.
		}
		return nil
	})
}

func (m *Model) judgeLists(ctx context.Context, likers *side, liked *names, top int) (own, popular Ranking, err error) {
	owns, populars := make([]Ranking, len(likers.ids)), make([]Ranking, len(likers.ids))
	err = parallel.For(ctx, m.options.Workers, len(likers.ids), func(_, i int) error {
		w := m.workspace()
		defer m.workspaces.Put(w)
		wanted := map[string]bool{}
		for _, c := range likers.rows[i] {
			wanted[liked.ids[c.at]] = true
		}
		user := m.users.find(likers.ids[i])
		list, err := m.rank(ctx, w, user, top)
		owns[i] = m.judge(list, wanted, top)
		populars[i] = m.judge(m.fillWithPopular(nil, user, top), wanted, top)
		return err
	})
	return average(owns), average(populars), err
}

func (m *Model) judge(list []scored, wanted map[string]bool, top int) Ranking {
	gainAt := func(place int) float64 { return 1 / math.Log2(float64(place)+2) }
	var hits, gain, ideal float64
	for place, item := range list {
		if wanted[m.items.ids[item.at]] {
			hits++
			gain += gainAt(place)
		}
	}
	for place := range min(top, len(wanted)) {
		ideal += gainAt(place)
	}
	return Ranking{hits / float64(top), hits / float64(len(wanted)), gain / ideal}
}

func average(rankings []Ranking) (mean Ranking) {
	count := float64(len(rankings))
	for _, r := range rankings {
		mean.Precision += r.Precision / count
		mean.Recall += r.Recall / count
		mean.NDCG += r.NDCG / count
	}
	return mean
}
