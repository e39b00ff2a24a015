package align

import (
	"math/bits"
	"unicode/utf8"
)

// Short texts are one strip of the bit-parallel band, with nothing to set up. Their
// time goes in mispredicted branches, so they are neither trimmed nor swapped.

// ShortLimit is the most bytes that a short text has.
const ShortLimit = stripRows

type asciiMatches [utf8.RuneSelf]uint64

// mark returns the union of the bits of rows.
func (m *asciiMatches) mark(rows string) (union byte) {
	bit := -leftWall(len(rows)).plus
	for i := range len(rows) {
		m[rows[i]%utf8.RuneSelf] |= bit
		union, bit = union|rows[i], bit<<1
	}
	return union
}

// rise is how much more the bottom of the column is than the cell above it.
func (c column) rise() int { return bits.OnesCount64(c.plus) - bits.OnesCount64(c.minus) }

// ShortDistance is the distance at unit costs, if both texts are short and ASCII.
func ShortDistance(a, b string) (distance int, ok bool) {
	if max(len(a), len(b)) > ShortLimit {
		return 0, false
	}
	var matches asciiMatches
	union, state := matches.mark(a), leftWall(len(a))
	for j := range len(b) {
		state, _ = state.step(matches[b[j]%utf8.RuneSelf], 0)
		union |= b[j]
	}
	return len(b) + state.rise(), union < utf8.RuneSelf
}

// ShortAlignment is [ShortDistance] with the runs of an alignment.
func ShortAlignment(a, b string) (distance int, runs []Run, ok bool) {
	if max(len(a), len(b)) > ShortLimit {
		return 0, nil, false
	}
	var (
		matches asciiMatches
		columns [ShortLimit + 1]column
	)
	union, state := matches.mark(a), leftWall(len(a))
	columns[0] = state
	for j := range len(b) {
		state, _ = state.step(matches[b[j]%utf8.RuneSelf], 0)
		columns[j+1] = state
		union |= b[j]
	}
	if union >= utf8.RuneSelf {
		return 0, nil, false
	}
	var buffer [ShortLimit]Run
	reversed := buffer[:0]
	i, j := len(a), len(b)
	for i > 0 && j > 0 {
		if a[i-1] == b[j-1] {
			end := i
			for i, j = i-1, j-1; i > 0 && j > 0 && a[i-1] == b[j-1]; {
				i, j = i-1, j-1
			}
			reversed = append(reversed, Run{Equal, int32(end - i)})
			continue
		}
		op, up, left := lastEdit(columns[j-1], columns[j], stripRows-1-len(a)+i)
		reversed, i, j = extend(reversed, Run{op, 1}), i-up, j-left
	}
	if i > 0 {
		reversed = extend(reversed, Run{Delete, int32(i)})
	} else if j > 0 {
		reversed = extend(reversed, Run{Insert, int32(j)})
	}
	runs = make([]Run, len(reversed))
	for i, run := range reversed {
		runs[len(runs)-1-i] = run
	}
	return len(b) + state.rise(), runs, true
}
