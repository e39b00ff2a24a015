//go:build !purego

#include "textflag.h"

// func Prefetch(slots []*uint32)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVD slots_base+0(FP), R0
	MOVD slots_len+8(FP), R1

loop:
	CBZ R1, done
	MOVD.P 8(R0), R2
	PRFM (R2), PLDL1KEEP
	SUB $1, R1
	B loop

done:
	RET
