//go:build !purego

package analysis

import "golang.org/x/sys/cpu"

//go:noescape
func classifyAVX2(text []byte, blocks []block)

func classify(text []byte, blocks []block) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(text, blocks)
	} else {
		classifyGo(text, blocks)
	}
}
