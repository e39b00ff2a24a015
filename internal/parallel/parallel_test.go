package parallel

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestMapKeepsOrderAndStopsAtAnError(t *testing.T) {
	failure := errors.New("no")
	endless := func(yield func(int, error) bool) {
		for i := 0; yield(i, nil); i++ {
		}
	}
	var got []int
	var last error
	for square, err := range Map(t.Context(), 4, endless, func(i int) (int, error) {
		if i == 5 {
			return 0, failure
		}
		return i * i, nil
	}) {
		got, last = append(got, square), err
	}
	if !slices.Equal(got, []int{0, 1, 4, 9, 16, 0}) || !errors.Is(last, failure) {
		t.Errorf("got %v, %v", got, last)
	}
}

// lateContext has ended, and has not told its children yet.
type lateContext struct{ context.Context }

func (lateContext) Err() error { return context.Canceled }

func TestMapNeverTakesACancelForTheEnd(t *testing.T) {
	var last error
	silent := func(func(int, error) bool) {}
	for _, last = range Map(lateContext{context.Background()}, 1, silent, func(i int) (int, error) { return i, nil }) {
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}
