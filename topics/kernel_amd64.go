//go:build !purego

package topics

import "golang.org/x/sys/cpu"

func vectorKernels() (usable []kernel) {
	if cpu.X86.HasAVX512F {
		usable = append(usable, kernel{"avx512", 16, drawAVX512})
	}
	if cpu.X86.HasAVX2 {
		usable = append(usable, kernel{"avx2", 8, drawAVX2})
	}
	return usable
}

//go:noescape
func drawAVX512(r *race, tokens []token)

//go:noescape
func drawAVX2(r *race, tokens []token)
