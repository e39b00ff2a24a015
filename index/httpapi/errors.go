package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/simidx/simidx/index"
)

// An Error is a refusal, as a client sees it. It matches the errors of package
// index with [errors.Is].
type Error struct {
	Code    string `json:"code"` // as listed in the OpenAPI description
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error of package index that the code stands for, if any.
func (e *Error) Unwrap() error { return codes[e.Code].cause }

const (
	codeInvalid      = "invalid"
	codeUnauthorized = "unauthorized"
	codeForbidden    = "forbidden"
	codeReadOnly     = "read_only"
	codeNotFound     = "not_found"
	codeNoRoute      = "no_route"
	codeMethod       = "wrong_method"
	codeStalled      = "stalled"
	codeExists       = "id_taken"
	codeDuplicate    = "duplicate"
	codeTooLarge     = "too_large"
	codeMediaType    = "wrong_media_type"
	codeInternal     = "internal"
	codeBusy         = "busy"
	codeUnavailable  = "unavailable"
	codeTimeout      = "timeout"
)

var codes = map[string]struct {
	status int
	cause  error
}{
	codeInvalid:      {http.StatusBadRequest, index.ErrInvalid},
	codeUnauthorized: {status: http.StatusUnauthorized},
	codeForbidden:    {status: http.StatusForbidden},
	codeReadOnly:     {http.StatusForbidden, index.ErrReadOnly},
	codeNotFound:     {http.StatusNotFound, index.ErrNotFound},
	codeNoRoute:      {status: http.StatusNotFound},
	codeMethod:       {status: http.StatusMethodNotAllowed},
	codeStalled:      {status: http.StatusRequestTimeout},
	codeExists:       {http.StatusConflict, index.ErrExists},
	codeDuplicate:    {status: http.StatusConflict},
	codeTooLarge:     {status: http.StatusRequestEntityTooLarge},
	codeMediaType:    {status: http.StatusUnsupportedMediaType},
	codeInternal:     {status: http.StatusInternalServerError},
	codeBusy:         {status: http.StatusServiceUnavailable},
	codeUnavailable:  {status: http.StatusServiceUnavailable},
	codeTimeout:      {http.StatusGatewayTimeout, context.DeadlineExceeded},
}

var (
	errBusy         = &Error{codeBusy, "the server is busy: try again shortly"}
	errShuttingDown = &Error{codeUnavailable, "the server is shutting down: send this again later"}
	errInternal     = &Error{codeInternal, "internal error: the server's log has the cause"}
)

func invalid(format string, values ...any) error {
	return &Error{codeInvalid, fmt.Sprintf(format, values...)}
}

// public returns what a client may learn of an error. Only faults in its own
// request are quoted, as other messages may have paths or a database's address.
func public(err error, report func(error)) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	// A join may hold a failure of the disk beside the client's fault.
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		if causes := joined.Unwrap(); err.Error() == errors.Join(causes...).Error() && len(causes) > 1 {
			report(err)
			return errInternal
		}
	}
	switch {
	case errors.Is(err, index.ErrInvalid):
		return &Error{codeInvalid, err.Error()}
	case errors.Is(err, index.ErrNotFound):
		return &Error{codeNotFound, err.Error()}
	case errors.Is(err, index.ErrExists):
		return &Error{codeExists, err.Error()}
	case errors.Is(err, index.ErrReadOnly):
		return &Error{codeReadOnly, index.ErrReadOnly.Error()}
	case errors.Is(err, index.ErrClosed):
		return errShuttingDown
	case errors.Is(err, index.ErrLocked):
		return errBusy
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{codeTimeout, "the work took longer than the server's time-out; a write may have happened, and is safe to repeat"}
	case errors.Is(err, context.Canceled):
		return &Error{codeStalled, "the client has gone"}
	}
	report(err)
	return errInternal
}

// A failure is the body of an error response, or the last line of a stream that failed.
type failure struct {
	Line  int        `json:"line,omitzero"`
	Error *Error     `json:"error"`
	Match *matchInfo `json:"match,omitzero"` // from the middleware
}

func (failure) size() int { return 0 }

// writeHeader starts the response that carries the failure, and returns its status.
func (f failure) writeHeader(w http.ResponseWriter) int {
	header, status := w.Header(), codes[f.Error.Code].status
	header.Set("Content-Type", jsonType)
	header.Set("X-Content-Type-Options", "nosniff")
	switch status {
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	return status
}
