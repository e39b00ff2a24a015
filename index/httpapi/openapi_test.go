package httpapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/simidx/simidx/internal/testkit"
)

type reference struct {
	Ref string `json:"$ref"`
}

// A contract is the description that a server gives of itself.
type contract struct {
	Paths map[string]map[string]struct {
		Parameters []reference
		Responses  map[string]reference
	}
	Components struct {
		Schemas map[string]struct{ Properties map[string]json.RawMessage }
	}
	compiler *jsonschema.Compiler
}

func contractOf(s *site) *contract {
	text := s.get("openapi.json").expect(s.t, 200).body
	c := &contract{compiler: jsonschema.NewCompiler()}
	testkit.Must(s.t, json.Unmarshal([]byte(text), c))
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	testkit.Must(s.t, err)
	c.compiler.AssertFormat()
	testkit.Must(s.t, c.compiler.AddResource("mem:api", document))
	return c
}

// check holds a body, or each of its lines, against a request or response of the description.
func (c *contract) check(t *testing.T, pointer, mediaType, body string) error {
	t.Helper()
	schema, err := c.compiler.Compile("mem:api" + pointer + "/content/" + strings.ReplaceAll(mediaType, "/", "~1") + "/schema")
	testkit.Must(t, err)
	values := []string{body}
	switch mediaType {
	case "text/plain":
		return schema.Validate(body)
	case linesType:
		values = slices.Collect(strings.Lines(body))
	}
	for _, text := range values {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if testkit.Must(t, err); schema.Validate(value) != nil {
			return schema.Validate(value)
		}
	}
	return nil
}

func sameSet(t *testing.T, what string, described, actual []string) {
	t.Helper()
	if a, b := slices.Sorted(slices.Values(described)), slices.Sorted(slices.Values(actual)); !slices.Equal(a, b) {
		t.Errorf("%s: described %q, but there are %q", what, a, b)
	}
}

func TestDescriptionListsWhatThereIs(t *testing.T) {
	s := newSite(t, Options{})
	c := contractOf(s)
	var described, served []string
	for path, methods := range c.Paths {
		for method, operation := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
			var parameters []string
			for _, p := range operation.Parameters {
				parameters = append(parameters, strings.TrimPrefix(p.Ref, "#/components/parameters/"))
			}
			sameSet(t, path, parameters, s.handler.routes[path[1:]].parameters)
		}
	}
	for name, route := range s.handler.routes {
		served = append(served, route.method+" /"+name)
	}
	sameSet(t, "routes", described, served)
	for name, request := range map[string]reflect.Type{
		"NewDocument": reflect.TypeFor[documentRequest](), "ID": reflect.TypeFor[idRequest](),
		"Query": reflect.TypeFor[queryRequest](), "Texts": reflect.TypeFor[compareRequest](),
	} {
		sameSet(t, name, slices.Collect(maps.Keys(c.Components.Schemas[name].Properties)), fieldsOf(request))
	}
	var failure struct {
		Properties struct{ Code struct{ Enum []string } }
	}
	testkit.Must(t, json.Unmarshal(c.Components.Schemas["Failure"].Properties["error"], &failure))
	sameSet(t, "codes", append(failure.Properties.Code.Enum, codeDuplicate), slices.Collect(maps.Keys(codes)))
}

func TestDescriptionFitsRealExchanges(t *testing.T) {
	s := newSite(t, Options{Token: "secret", BackupDir: t.TempDir(), MaxBody: 2000})
	c := contractOf(s)
	succeeded := map[string]bool{}
	exchange := func(route, body string, status int, change func(*http.Request)) {
		t.Helper()
		name, _, _ := strings.Cut(route, "?")
		method, mediaType := s.handler.routes[name].method, jsonType
		if strings.HasPrefix(name, "stream/") {
			mediaType = linesType
		}
		r := s.request(method, route, strings.NewReader(body))
		if r.Header.Set("Content-Type", mediaType); change != nil {
			change(r)
		}
		got := send(t, s.server, r).expect(t, status)
		succeeded[name] = succeeded[name] || got.status == 200
		pointer := "#/paths/~1" + strings.ReplaceAll(name, "/", "~1") + "/" + strings.ToLower(method)
		if method == http.MethodPost {
			if err := c.check(t, pointer+"/requestBody", mediaType, body); (err != nil) != strings.Contains(got.body, `"invalid"`) {
				t.Errorf("%s %s: the description says %v, and the server %s", route, body, err, got.body)
			}
		}
		described, listed := c.Paths["/"+name][strings.ToLower(method)].Responses[fmt.Sprint(got.status)]
		if pointer += fmt.Sprint("/responses/", got.status); !listed {
			t.Fatalf("%s: status %d is not described", route, got.status)
		} else if described.Ref != "" {
			pointer = described.Ref
		}
		mediaType, _, _ = mime.ParseMediaType(got.header.Get("Content-Type"))
		if err := c.check(t, pointer, mediaType, got.body); err != nil {
			t.Errorf("%s: %s: %v", route, got.body, err)
		}
	}

	const measures = `["containment","cosine","tfidf","edit","euclidean","manhattan","chebyshev","minkowski:3","kl","js","kendall"]`
	for _, form := range []string{"", "stream/"} {
		missing := map[string]int{"": 404, "stream/": 200}[form]
		for _, e := range []struct {
			route, body string
			status      int
		}{
			{"add", `{"id":1,"text":"a b c d e","scope":"s","meta":{"k":"v"},"added":"2020-01-02T03:04:05Z"}`, 200},
			{"add", `{"id":1,"text":"other"}`, 409},
			{"add?replace=true", `{"id":"2","text":"a b c d x","scope":"s"}`, 200},
			{"add", `{"id":1}`, 400},
			{"add", documentLine("3", words(1, 1000)), 413},
			{"admit?threshold=0.5&exhaustive=true", `{"id":3,"text":"a b c d e","scope":"s"}`, 200},
			{"admit?replace=true", `{"id":4,"text":"new"}`, 200},
			{"get", `{"id":1}`, 200},
			{"get", `{"id":9}`, missing},
			{"get", `{"id":1,"text":"x"}`, 400},
			{"query", `{"id":1}`, 200},
			{"query", `{"id":9}`, 404},
			{"query", `{"id":1,"text":"x"}`, 400},
			{"query", `{"text":"x","threshold":2}`, 400},
			{"query", `{"text":"a b c d y","scope":"s","threshold":0.1,"top":0,"contains":true,"exhaustive":true,"where":{"k":"v"},"exclude":2,"rank":"js","explain":true,"measures":` + measures + `}`, 200},
			{"compare", `{"a":"a b c d e","b":"a b c d x y"}`, 200},
			{"compare", `{"a":"","b":""}`, 200},
			{"delete", `{"id":4}`, 200},
			{"delete", `{"id":4}`, missing},
		} {
			exchange(form+e.route, e.body, e.status, nil)
		}
	}
	exchange("stream/get", "{\"id\":1}\n{}\n", 200, nil)
	exchange("backup", "{}", 200, nil)
	for _, route := range []string{"stats", "health", "metrics", "openapi.json"} {
		exchange(route, "", 200, nil)
	}
	exchange("health", "", 200, func(r *http.Request) { r.Header.Del("Authorization") })
	exchange("get", `{"id":1}`, 401, func(r *http.Request) { r.Header.Del("Authorization") })
	exchange("get", `{"id":1}`, 403, func(r *http.Request) { r.Header.Set("Origin", "https://other.example") })
	exchange("get", `{"id":1}`, 415, func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") })
	s.handler.Shutdown(t.Context())
	exchange("get", `{"id":1}`, 503, nil)
	for name := range s.handler.routes {
		if !succeeded[name] {
			t.Errorf("/%s was not tried", name)
		}
	}
}
