package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/simidx/simidx/analysis/filters"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/topics"
)

// parseRank reads query's --rank. model is its --model.
func (a *app) parseRank(spec, model string) (rerank.Rank, error) {
	const name = "topic"
	var similarity func(query, text string) float64
	rank, err := rerank.ParseRank(spec, map[string]func(query, text string) float64{
		name: func(query, text string) float64 { return similarity(query, text) },
	})
	switch {
	case err != nil:
	case rank.Uses(name):
		var m *topics.Model
		if m, err = a.loadTopicModel(model); err == nil {
			similarity = m.Similarity()
		}
	case model != "":
		err = errors.New("--model is used only by --rank topic")
	}
	return rank, err
}

// ownTopicModel is where the index keeps its model, or "" if it has no folder.
func (a *app) ownTopicModel() string {
	if isAddress(a.location()) {
		return ""
	}
	return filepath.Join(a.location(), "models", "topics.model")
}

func (a *app) loadTopicModel(path string) (*topics.Model, error) {
	if path != "" {
		return topics.Load(path, filters.Load)
	}
	if path = a.ownTopicModel(); path == "" {
		return nil, errors.New("an index at an address keeps no topic model: name its file with --model")
	}
	model, err := topics.Load(path, filters.Load)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no topic model: run simidx topics first, or name a model with --model", a.location())
	}
	return model, err
}

// saveTopicModel saves to path or, if that is empty and the model is an index's,
// in its folder. It returns the end of a summary.
func (a *app) saveTopicModel(model *topics.Model, path string, ofIndex bool) (string, error) {
	if path != "" {
		return "; saved the model as " + path, model.Save(path)
	}
	if !ofIndex {
		return "", nil
	} else if path = a.ownTopicModel(); path == "" {
		return "; the model was not saved, as a database keeps none: name a file with --model", nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = model.Save(path)
	}
	if err != nil {
		// The topics of a read-only index are still worth showing.
		return fmt.Sprintf("; the model was not saved (%v): name a file with --model", err), nil
	}
	return "; saved the model in the index", nil
}
