//go:build !purego

package analysis

//go:noescape
func classifyNEON(text []byte, blocks []block, classes *[256]byte)

func classify(text []byte, blocks []block) { classifyNEON(text, blocks, &byteClasses) }
