package align

import "math/bits"

// Short texts are one strip of the bit-parallel band, with nothing to set up. Their
// time goes in mispredicted branches, so they are neither trimmed nor swapped.

// ShortLimit is the most symbols that a short text has.
const ShortLimit = stripRows

// rise is how much more the bottom of the column is than the cell above it.
func (c column) rise() int { return bits.OnesCount64(c.plus) - bits.OnesCount64(c.minus) }

// ShortDistance is the distance of two short texts at unit costs. matches has a zero
// for every symbol; those of a are left marked.
func ShortDistance[S Symbol](matches []uint64, a, b []S) int {
	markRows(matches, a)
	state := leftWall(len(a))
	for _, symbol := range b {
		notUp, down := state.horizontal(matches[symbol])
		state = state.next(matches[symbol], notUp*2, down*2)
	}
	return len(b) + state.rise()
}

// ShortAlignment is [ShortDistance] with the runs of an alignment, which are not nil.
func ShortAlignment[S Symbol](matches []uint64, a, b []S) (distance int, runs []Run) {
	markRows(matches, a)
	var columns [ShortLimit + 1]column
	state := leftWall(len(a))
	columns[0] = state
	for j, symbol := range b {
		notUp, down := state.horizontal(matches[symbol])
		state = state.next(matches[symbol], notUp*2, down*2)
		columns[j+1] = state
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
	return len(b) + state.rise(), runs
}
