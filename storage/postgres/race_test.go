package postgres_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/embedded"
	"github.com/simidx/simidx/storage/postgres"
)

const racers, raceGroups = 8, 50

// An errand is what one writer process does.
type errand struct {
	Address   string
	Threshold float64
	Documents []index.Document
}

func TestMain(m *testing.M) {
	if os.Getenv("SIMIDX_TEST_RACER") == "" {
		os.Exit(m.Run())
	} else if err := race(context.Background()); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// race starts when its input ends, and prints the ids that it got in.
func race(ctx context.Context) error {
	var e errand
	input, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = json.Unmarshal(input, &e)
	}
	if err != nil {
		return err
	}
	x, err := index.Open(ctx, e.Address, index.Options{Backend: postgres.Open, Shingle: "word:1"})
	if err != nil {
		return err
	}
	for _, d := range e.Documents {
		if outcome, err := x.Admit(ctx, d, index.AdmitOptions{Threshold: e.Threshold}); err != nil {
			return err
		} else if outcome.Kept() {
			fmt.Println(d.ID)
		}
	}
	return x.Close()
}

// copiesSharingOnlyPrefixes makes texts with a similarity of 0.6 to each other. No
// two have a key in common, yet a search at the threshold finds each from the others.
func copiesSharingOnlyPrefixes(derive func(*index.Document, *storage.Entry), group int, threshold float64) (texts []string) {
	plan := lsh.PlanFor(threshold)
	var entries []storage.Entry
	for try := 1; len(texts) < racers; try++ {
		own := 1_000_000*(group+1) + 20*try
		d := index.Document{Text: testkit.Words(100*group, 100*group+59) + " " + testkit.Words(own, own+19)}
		var entry storage.Entry
		derive(&d, &entry)
		fits := true
		for _, other := range entries {
			prefix := false
			for tree, key := range other.Keys[:lsh.Trees] {
				low, high := lsh.Bucket(key, plan.Depth)
				prefix, fits = prefix || low <= entry.Keys[tree] && entry.Keys[tree] <= high, fits && key != entry.Keys[tree]
			}
			fits = fits && prefix && entry.Sketch.Agreement(&other.Sketch) >= plan.Agreement
		}
		if fits {
			texts, entries = append(texts, d.Text), append(entries, entry)
		} else if try%2000 == 0 {
			texts, entries = nil, nil // the first ones may leave no room
		}
	}
	return texts
}

func deriveFor(t *testing.T, shingle string) (derive func(*index.Document, *storage.Entry)) {
	x, err := index.Open(t.Context(), "", index.Options{Shingle: shingle, Backend: func(ctx context.Context, config storage.Config) (storage.Store, error) {
		analysis, err := config.Negotiate("", "")
		testkit.Must(t, err)
		derive = analysis.Derive
		return embedded.Throwaway(ctx, config)
	}})
	testkit.Must(t, err)
	testkit.Must(t, x.Close())
	return derive
}

func TestRacingProcessesAdmitOneOfEachGroup(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		derive := deriveFor(t, "word:1")
		near, far := make([]errand, racers), make([]errand, racers)
		for group := range raceGroups {
			for racer, text := range copiesSharingOnlyPrefixes(derive, group, 0.58) {
				id := fmt.Sprint(group, "/", racer)
				near[racer].Documents = append(near[racer].Documents, index.Document{ID: id, Text: fmt.Sprint(testkit.Words(100*group, 100*group+59), " own", racer)})
				far[racer].Documents, far[racer].Threshold = append(far[racer].Documents, index.Document{ID: id, Text: text}), 0.58-0.04*float64(racer)
			}
		}
		t.Run("near copies", func(t *testing.T) { runRace(t, server, near) })
		t.Run("only prefixes", func(t *testing.T) { runRace(t, server, far) })
	})
}

// The writers also race to make the index.
func runRace(t *testing.T, server databases.Server, errands []errand) {
	address, _ := server.NewIndex(t)
	commands, inputs, outputs := make([]*exec.Cmd, racers), make([]io.WriteCloser, racers), make([]bytes.Buffer, racers)
	for i, e := range errands {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "SIMIDX_TEST_RACER=1"), &outputs[i], &outputs[i]
		input, err := cmd.StdinPipe()
		testkit.Must(t, err)
		testkit.Must(t, cmd.Start())
		e.Address, commands[i], inputs[i] = address, cmd, input
		testkit.Must(t, json.NewEncoder(input).Encode(e))
	}
	for _, input := range inputs {
		input.Close()
	}
	winners := map[string]string{}
	for i, cmd := range commands {
		if err := cmd.Wait(); err != nil {
			t.Fatalf("writer %d: %v\n%s", i, err, &outputs[i])
		}
		for id := range strings.FieldsSeq(outputs[i].String()) {
			group, _, _ := strings.Cut(id, "/")
			if other, twice := winners[group]; twice {
				t.Errorf("both %s and %s were admitted", other, id)
			}
			winners[group] = id
		}
	}
	if len(winners) != raceGroups {
		t.Errorf("%d groups got in, want %d", len(winners), raceGroups)
	}
	wantDocuments(t, open(t, address, index.Options{}), raceGroups)
}
