//go:build !purego

#include "textflag.h"

// func Prefetch(slots []*uint32)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ slots_base+0(FP), SI
	MOVQ slots_len+8(FP), CX

loop:
	DECQ CX
	JL done
	MOVQ (SI), AX
	PREFETCHT0 (AX)
	ADDQ $8, SI
	JMP loop

done:
	RET
