package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/rerank"
)

// ClientOptions say how to reach a server. The zero value suits one with no token.
type ClientOptions struct {
	Token string
	// Transport carries the requests, for instance with certificates of its own.
	Transport http.RoundTripper
	// Timeout bounds a call, with its retries while the server is busy. It is five
	// minutes if zero.
	Timeout time.Duration
}

// A Client uses an index that a [Handler] serves. Its methods are those of
// [index.Index], and are safe for concurrent use. It follows no redirect, so the
// token goes nowhere else.
type Client struct {
	base    *url.URL
	options ClientOptions
	http    http.Client
}

// NewClient returns a client for an address such as http://localhost:7878, or the
// prefix under which an application has mounted the handler. It does not connect yet.
func NewClient(address string, options ClientOptions) (*Client, error) {
	// No message quotes the address, which may have a secret in it.
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, invalid("a server's address looks like http://HOST:PORT, or http://HOST:PORT/PREFIX")
	} else if strings.ContainsAny(address, "@?#") {
		return nil, invalid("a server's address takes no user, password or parameters; simidx reads the token from SIMIDX_TOKEN")
	} else if err := checkToken(options.Token); err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, 5*time.Minute)
	if options.Transport == nil {
		options.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base, options, http.Client{Transport: options.Transport, CheckRedirect: stay}}, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Add stores a document, as [index.Index.Add] does.
func (c *Client) Add(ctx context.Context, document index.Document) error {
	_, err := post[receipt](ctx, c, "add", nil, requestFor(document))
	return err
}

// Put stores a document in place of any with its id.
func (c *Client) Put(ctx context.Context, document index.Document) error {
	_, err := post[receipt](ctx, c, "add", url.Values{"replace": {"true"}}, requestFor(document))
	return err
}

func requestFor(d index.Document) documentRequest {
	return documentRequest{label(d.ID), &d.Text, label(d.Scope), d.Meta, d.Added}
}

// Admit stores a document unless a near-duplicate is stored. Of the match's
// document, the outcome has only the id and the scope.
func (c *Client) Admit(ctx context.Context, document index.Document, options index.AdmitOptions) (index.Outcome, error) {
	parameters := url.Values{"replace": {strconv.FormatBool(options.Replace)}, "exhaustive": {strconv.FormatBool(options.Exhaustive)}}
	if options.Threshold != 0 {
		parameters.Set("threshold", fmt.Sprint(options.Threshold))
	}
	v, err := post[verdict](ctx, c, "admit", parameters, requestFor(document))
	if err != nil {
		return index.Outcome{}, err
	}
	outcome := index.Outcome{Document: document, Bounded: v.Bounded}
	for status := index.Stored; status <= index.Refused; status++ {
		if status.String() == v.Status {
			outcome.Status = status
		}
	}
	if m := v.Match; m != nil {
		outcome.Match = &index.Match{Document: index.Document{ID: m.ID, Scope: document.Scope}, Jaccard: m.Jaccard, Identical: m.Identical}
	}
	return outcome, nil
}

// Get returns the document with an id, or [index.ErrNotFound].
func (c *Client) Get(ctx context.Context, id string) (index.Document, error) {
	return post[index.Document](ctx, c, "get", nil, idRequest{label(id)})
}

// Delete removes the document with an id, or returns [index.ErrNotFound].
func (c *Client) Delete(ctx context.Context, id string) error {
	_, err := post[receipt](ctx, c, "delete", nil, idRequest{label(id)})
	return err
}

// Query finds the documents that are similar to a text. A rank with a similarity
// of the caller's own is refused, since a function cannot be sent.
func (c *Client) Query(ctx context.Context, text string, o index.QueryOptions) (index.Result, error) {
	request := queryRequest{
		Text: &text, Top: &o.Top, Contains: o.Contains, Exhaustive: o.Exhaustive, Scope: new(label(o.Scope)),
		Where: o.Where, Exclude: label(o.Exclude), Measures: o.Measures, Explain: o.Explain,
	}
	if o.Threshold != 0 {
		request.Threshold = &o.Threshold
	}
	if !reflect.ValueOf(o.Rank).IsZero() {
		request.Rank = o.Rank.String()
		if named, err := rerank.ParseRank(request.Rank, nil); err != nil || !slices.Equal(named.Measures(), o.Rank.Measures()) {
			return index.Result{}, invalid("a server cannot rank by %q, which needs a model or a function of this program: use a built-in measure, or the index itself", request.Rank)
		}
	}
	return post[index.Result](ctx, c, "query", nil, request)
}

// Compare gives every measure of two texts, with the index's analysis.
func (c *Client) Compare(ctx context.Context, a, b string) (rerank.Comparison, error) {
	return post[rerank.Comparison](ctx, c, "compare", nil, compareRequest{&a, &b})
}

// Stats returns the index's size and settings.
func (c *Client) Stats(ctx context.Context) (index.Stats, error) {
	return ask[index.Stats](ctx, c, http.MethodGet, c.base.JoinPath("stats"), nil)
}

func post[Answer, Request any](ctx context.Context, c *Client, route string, parameters url.Values, request Request) (none Answer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return none, fmt.Errorf("%w: %w", index.ErrInvalid, err)
	}
	address := c.base.JoinPath(route)
	address.RawQuery = parameters.Encode()
	return ask[Answer](ctx, c, http.MethodPost, address, body)
}

// mostTries is how often a request is sent to a server that says it is busy.
const mostTries = 10

func ask[Answer any](ctx context.Context, c *Client, method string, address *url.URL, body []byte) (result Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	for try := 1; ; try++ {
		data, err := c.exchange(ctx, method, address, body)
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == codeBusy && try < mostTries {
			parallel.Receive(ctx, time.After(time.Second))
			continue
		} else if err != nil {
			return result, err
		}
		if err := json.Unmarshal(data, &result); err != nil {
			return result, fmt.Errorf("the answer of %s is unreadable: %w", c.base, err)
		}
		return result, nil
	}
}

// exchange sends one request, and returns the body of a successful answer.
func (c *Client) exchange(ctx context.Context, method string, address *url.URL, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", jsonType)
	if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	if strings.HasSuffix(address.Path, "query") || strings.HasSuffix(address.Path, "get") {
		request.Header["Idempotency-Key"] = nil // not sent: it lets net/http retry on a connection that has just closed
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from the server at %s: %w", c.base, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 3 {
		return nil, fmt.Errorf("%s answered with a redirect, which is not followed: give the server's final address", c.base)
	} else if response.Header.Get(apiHeader) != apiVersion {
		return nil, fmt.Errorf("%s answered %d %s, and not as a simidx server does: check the address, its prefix, and whether it needs https", c.base, status, http.StatusText(status))
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("the answer of %s was cut short: %w", c.base, err)
	} else if status == http.StatusOK {
		return data, nil
	}
	var f failure
	if json.Unmarshal(data, &f) != nil || f.Error == nil {
		return nil, fmt.Errorf("%s answered %d %s", c.base, status, http.StatusText(status))
	}
	return nil, f.Error
}
