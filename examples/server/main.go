// Server is a ticket desk that refuses near-duplicate tickets, and mounts the
// index's API so that other programs can search them. It starts on a free port,
// calls itself a few times, and stops.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/index/httpapi"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func routes(x *index.Index, api http.Handler) (http.Handler, error) {
	unique, err := httpapi.Deduplicate(x, httpapi.MiddlewareOptions{
		Document: func(r *http.Request, body []byte) (index.Document, error) {
			// A real desk takes the customer from its login, in middleware before this.
			customer, _, ok := r.BasicAuth()
			if !ok {
				return index.Document{}, errors.New("say who you are")
			}
			return index.Document{ID: r.PathValue("id"), Scope: customer, Text: string(body)}, nil
		},
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("PUT /tickets/{id}", unique(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ticket, _ := httpapi.Submitted(r)
		w.Header().Set("Content-Type", "text/plain")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, "opened ticket %s\n", ticket.ID)
	})))
	// With this, `simidx query --index http://localhost:PORT/similar` works too.
	mux.Handle("/similar/", http.StripPrefix("/similar", api))
	return mux, nil
}

func run(ctx context.Context) error {
	x, err := index.OpenThrowaway(ctx, index.Options{}) // or index.Open, to keep it
	if err != nil {
		return err
	}
	defer x.Close()
	api, err := httpapi.NewHandler(x, httpapi.Options{})
	if err != nil {
		return err
	}
	defer api.Shutdown(ctx)
	desk, err := routes(x, api)
	if err != nil {
		return err
	}
	server := httptest.NewServer(desk)
	defer server.Close()

	const complaint = "The printer on the third floor jams whenever we print on both sides"
	for i, ticket := range [][2]string{{"acme", complaint}, {"acme", complaint + " again"}, {"globex", complaint}} {
		if err := submit(ctx, fmt.Sprint(server.URL, "/tickets/", i+1), ticket[0], ticket[1]); err != nil {
			return err
		}
	}

	client, err := httpapi.NewClient(server.URL+"/similar", httpapi.ClientOptions{})
	if err != nil {
		return err
	}
	defer client.Close()
	result, err := client.Query(ctx, "printer on the third floor", index.QueryOptions{Scope: "acme", Contains: true})
	for _, hit := range result.Hits {
		fmt.Println("found", hit.ID, "at containment", hit.Containment)
	}
	return err
}

func submit(ctx context.Context, address, customer, text string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, strings.NewReader(text))
	if err != nil {
		return err
	}
	request.SetBasicAuth(customer, "")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	fmt.Printf("%s: %d %s", customer, response.StatusCode, answer)
	return err
}
