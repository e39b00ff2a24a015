package httpapi

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/rerank"
)

// A label is an id or a scope: a string, or a number with every digit as written.
type label string

func (l *label) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '0' {
		return json.UnmarshalDecode(decoder, (*string)(l))
	}
	digits, err := decoder.ReadValue()
	*l = label(digits)
	return err
}

// documentRequest has a pointer where a missing field must not pass for an empty one.
type documentRequest struct {
	ID    label             `json:"id"`
	Text  *string           `json:"text"`
	Scope label             `json:"scope,omitzero"`
	Meta  map[string]string `json:"meta,omitempty"`
	Added time.Time         `json:"added,omitzero"`
}

func decodeDocument(request []byte) (index.Document, error) {
	d, err := decode[documentRequest](request)
	if err != nil {
		return index.Document{}, err
	} else if d.ID == "" || d.Text == nil {
		return index.Document{}, invalid(`a document needs an "id" and a "text"`)
	}
	return index.Document{ID: string(d.ID), Text: *d.Text, Scope: string(d.Scope), Meta: d.Meta, Added: d.Added}, nil
}

type idRequest struct {
	ID label `json:"id"`
}

func decodeID(request []byte) (string, error) {
	r, err := decode[idRequest](request)
	if err == nil && (r.ID == "" || len(r.ID) > index.MaxID) {
		err = invalid(`give an "id" of 1 to %d bytes`, index.MaxID)
	}
	return string(r.ID), err
}

type queryRequest struct {
	Text       *string           `json:"text,omitzero"`
	ID         label             `json:"id,omitzero"`
	Threshold  *float64          `json:"threshold,omitzero"`
	Top        *int              `json:"top,omitzero"`
	Contains   bool              `json:"contains,omitzero"`
	Exhaustive bool              `json:"exhaustive,omitzero"`
	Scope      *label            `json:"scope,omitzero"`
	Where      map[string]string `json:"where,omitempty"`
	Exclude    label             `json:"exclude,omitzero"`
	Measures   []rerank.Measure  `json:"measures"`
	Rank       string            `json:"rank,omitzero"`
	Explain    bool              `json:"explain,omitzero"`
}

type compareRequest struct {
	A *string `json:"a"`
	B *string `json:"b"`
}

// decode reads a request strictly: UTF-8 only, with no unknown or repeated field.
func decode[T any](request []byte) (value T, err error) {
	request = bytes.TrimPrefix(request, []byte("\ufeff"))
	if err = json.Unmarshal(request, &value, json.RejectUnknownMembers(true)); err == nil {
		return value, nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return value, invalid("not one JSON object in UTF-8: %.200v at byte %d", syntax.Err, syntax.ByteOffset)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok || meaning.JSONPointer == "" {
		return value, invalid("the request must be a JSON object")
	}
	field := string(meaning.JSONPointer[1:])
	if errors.Is(err, json.ErrUnknownName) {
		return value, invalid("unknown field %.100q: the fields are %s", field, listOrNone(fieldsOf(reflect.TypeFor[T]())))
	}
	return value, invalid("field %.100q must be %s", field, kindOf(meaning.GoType))
}

func fieldsOf(request reflect.Type) (names []string) {
	for field := range request.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

func kindOf(field reflect.Type) string {
	switch field.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list of strings"
	case reflect.Map:
		return "an object of strings"
	case reflect.Struct:
		return "a time such as 2025-01-31T12:00:00Z"
	}
	return "a string"
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// encode writes an answer as one line.
func encode(w io.Writer, value answer) error {
	if err := json.MarshalWrite(w, value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := w.Write([]byte{'\n'})
	return err
}

// A receipt answers add and delete.
type receipt struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

func (receipt) size() int { return 0 }

const statusStored, statusDeleted = "stored", "deleted"

// A verdict answers admit.
type verdict struct {
	ID      string     `json:"id"`
	Status  string     `json:"status"`
	Kept    bool       `json:"kept"`
	Match   *matchInfo `json:"match,omitzero"`
	Bounded bool       `json:"bounded,omitzero"`
}

func (verdict) size() int { return 0 }

type matchInfo struct {
	ID        string  `json:"id"`
	Jaccard   float64 `json:"jaccard"`
	Identical bool    `json:"identical"`
}

func verdictOn(outcome index.Outcome) verdict {
	v := verdict{ID: outcome.ID, Status: outcome.Status.String(), Kept: outcome.Kept(), Bounded: outcome.Bounded}
	if m := outcome.Match; m != nil {
		v.Match = &matchInfo{m.ID, m.Jaccard, m.Identical}
	}
	return v
}

type documentAnswer index.Document

func (d documentAnswer) size() int {
	size := itemCost + len(d.Text)
	for key, value := range d.Meta {
		size += len(key) + len(value)
	}
	return size
}

type comparisonAnswer struct{ rerank.Comparison }

func (c comparisonAnswer) size() int { return sizeOf(&c.Explanation) }

func sizeOf(e *rerank.Explanation) (size int) {
	if e == nil {
		return 0
	}
	const pieceCost = 128
	for _, piece := range e.Alignment {
		size += pieceCost + len(piece.A) + len(piece.B)
	}
	return size + pieceCost*len(e.Passages)
}

type queryAnswer index.Result

func (q *queryAnswer) size() (size int) {
	for i := range q.Hits {
		size += documentAnswer(q.Hits[i].Document).size() + sizeOf(q.Hits[i].Explanation)
	}
	return size
}

// MarshalJSONTo writes what [index.Result] would, in one pass over each text where
// that takes three.
func (q *queryAnswer) MarshalJSONTo(encoder *jsontext.Encoder) error {
	o := objectWriter{encoder: encoder}
	o.tokens(jsontext.BeginObject, jsontext.String("hits"), jsontext.BeginArray)
	for i := range q.Hits {
		hit := &q.Hits[i]
		o.tokens(jsontext.BeginObject, jsontext.String("id"), jsontext.String(hit.ID))
		for _, column := range hit.Columns() {
			value := jsontext.Float(column.Value)
			if column.NotComputed {
				value = jsontext.Null
			}
			o.tokens(jsontext.String(column.Key), value)
		}
		if hit.EditNotComputed {
			o.tokens(jsontext.String("edit_not_computed"), jsontext.True)
		}
		o.tokens(jsontext.String("text"), jsontext.String(hit.Text), jsontext.String("scope"), jsontext.String(hit.Scope))
		member(&o, "added", &hit.Added)
		member(&o, "meta", &hit.Meta)
		if e := hit.Explanation; e != nil {
			member(&o, "alignment", &e.Alignment, json.FormatNilSliceAsNull(true))
			member(&o, "passages", &e.Passages, json.FormatNilSliceAsNull(true))
		}
		o.tokens(jsontext.EndObject)
	}
	o.tokens(jsontext.EndArray)
	member(&o, "work", &q.Work)
	o.tokens(jsontext.EndObject)
	return o.err
}

// An objectWriter stops at its first error.
type objectWriter struct {
	encoder *jsontext.Encoder
	err     error
}

func (o *objectWriter) tokens(tokens ...jsontext.Token) {
	for i := 0; i < len(tokens) && o.err == nil; i++ {
		o.err = o.encoder.WriteToken(tokens[i])
	}
}

func member[T any](o *objectWriter, name string, value *T, options ...json.Options) {
	if o.tokens(jsontext.String(name)); o.err == nil {
		o.err = json.MarshalEncode(o.encoder, value, options...)
	}
}
