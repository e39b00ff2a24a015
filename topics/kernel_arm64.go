//go:build !purego

package topics

func vectorKernels() []kernel { return []kernel{{"neon", 4, drawNEON}} }

//go:noescape
func drawNEON(r *race, tokens []token)
