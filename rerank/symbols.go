package rerank

import (
	"context"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

// sequences holds two texts as symbols of one width.
type sequences[S align.Symbol] struct{ a, b []S }

func (s *sequences[S]) size(n, m int) {
	s.a = slices.Grow(s.a[:0], n+align.Padding)[:n]
	s.b = slices.Grow(s.b[:0], m+align.Padding)[:m]
}

func (s *sequences[S]) compare(ctx context.Context, scratch *align.Scratch, job align.Job) (Edits, error) {
	distance, err := align.Distance(ctx, scratch, s.a, s.b, job)
	if err != nil {
		return Edits{}, err
	}
	return newEdits(distance, len(s.a), len(s.b), job.Costs), nil
}

const (
	asciiSymbols = utf8.RuneSelf
	highBits     = 0x8080808080808080
)

// load reads the first eight bytes of text.
func load(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

func isASCII(text string) bool {
	var union uint64
	if len(text) < 8 {
		for i := range len(text) {
			union |= uint64(text[i])
		}
		return union&highBits == 0
	}
	union = load(text[len(text)-8:])
	for ; len(text) > 32 && union&highBits == 0; text = text[32:] {
		union |= load(text) | load(text[8:]) | load(text[16:]) | load(text[24:])
	}
	for ; len(text) > 8 && union&highBits == 0; text = text[8:] {
		union |= load(text)
	}
	return union&highBits == 0
}
