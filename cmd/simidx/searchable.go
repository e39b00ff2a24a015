package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/index/httpapi"
	"github.com/simidx/simidx/minhash"
)

func environmentToken() string { return strings.TrimSpace(os.Getenv("SIMIDX_TOKEN")) }

// openSearchable opens the command's index for query and get.
func (a *app) openSearchable(ctx context.Context) (searchable, error) {
	location := a.location()
	if lower := strings.ToLower(location); !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://") {
		return a.open(ctx, location, reading, a.options)
	}
	client, err := httpapi.NewClient(location, httpapi.ClientOptions{Token: environmentToken()})
	if err != nil {
		return nil, err
	}
	return client, a.checkServerAnalysis(ctx, client)
}

// checkServerAnalysis refuses analysis flags that the server's index was not made with.
func (a *app) checkServerAnalysis(ctx context.Context, client *httpapi.Client) error {
	if a.options.Shingle == "" && len(a.options.Filters) == 0 {
		return nil
	}
	stats, err := client.Stats(ctx)
	if err != nil {
		return err
	}
	shingler, err := minhash.ParseShingler(cmp.Or(a.options.Shingle, stats.Shingle))
	if err != nil {
		return err
	}
	asked := index.Settings{Shingle: shingler.String()}
	same := asked.Shingle == stats.Shingle
	for _, filter := range a.options.Filters {
		asked.Filters = append(asked.Filters, filter.Spec())
		same = same && slices.Contains(stats.Filters, filter.Spec())
	}
	if !same {
		return fmt.Errorf("%w: the server's index was made with %v, not %v; leave the settings out", index.ErrSettings, stats.Settings, asked)
	}
	return nil
}
