package index

import (
	"errors"
	"fmt"
)

// DefaultThreshold is the similarity from which a document is a duplicate, unless
// an option gives another.
const DefaultThreshold = 0.8

// Status is what became of a document.
type Status uint8

const (
	Stored    Status = iota + 1 // under a new id
	Replaced                    // stored in place of the document with its id, or of its match
	Unchanged                   // it was stored already, under this id
	Passed                      // not a duplicate, and not stored either: see [IngestOptions]
	Duplicate                   // not stored: see the match
	Refused                     // by a hook
)

var statusNames = [...]string{"", "stored", "replaced", "unchanged", "passed", "duplicate", "refused"}

func (s Status) String() string {
	if int(s) < len(statusNames) {
		return statusNames[s]
	}
	return fmt.Sprint("status ", uint8(s))
}

// A Match is the document that another one duplicates.
type Match struct {
	Document
	Jaccard float64
	// Containment is the share of the match's shingles that the other has. It is
	// set only with [IngestOptions.Contains].
	Containment float64
	Identical   bool // the texts are equal
}

// An Outcome is the decision on one document.
type Outcome struct {
	// Document is as it was decided: after any hook, and with the id it was stored under.
	Document
	Status Status
	// Match is the most similar document found at or above the threshold, the
	// earliest on a tie, or nil.
	Match *Match
	// Blank says that the document has no text, so it matches nothing.
	Blank bool
	// Bounded says that the document fell among very many similar ones, and was
	// compared only with the likeliest. That may miss a duplicate, never invent one.
	Bounded bool
	// Nearest is the highest Jaccard index among the candidates compared, which
	// may be below the threshold.
	Nearest float64

	number  uint32
	matches []candidate
}

// Kept reports whether the document got in.
func (o Outcome) Kept() bool { return o.Status >= Stored && o.Status <= Passed }

// Action is what a hook decides that a duplicate gets.
type Action uint8

const (
	Drop     Action = iota // leave it out
	KeepBoth               // store it beside its match
	Replace                // store it, and delete its match
	Stop                   // end the stream before it, with [ErrStopped]
)

var (
	// ErrRefused is what [IngestOptions.Before] returns, or wraps, to leave a document out.
	ErrRefused = errors.New("document refused")
	// ErrStopped ends a stream whose hook chose [Stop].
	ErrStopped = errors.New("stopped at a duplicate")
	// ErrPanic wraps a panic in the caller's hook or stream.
	ErrPanic = errors.New("panic")
)

// guard runs the caller's code, and turns its panic into an error.
func guard(name string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w in %s: %v", ErrPanic, name, cause)
		}
	}()
	return call()
}
