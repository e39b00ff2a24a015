//go:build !purego

#include "textflag.h"

// EIGHT appends to out the positions of the set bits of one byte of a mask. The
// same byte of sizes is four times their number.
#define EIGHT(at, mask, sizes, out) \
	UBFX $(8*at), mask, $8, R9 \
	FMOVD (R8)(R9<<3), F0 \
	VUXTL V0.B8, V0.H8 \
	VUADDW V0.H4, V4.S4, V1.S4 \
	VUADDW2 V0.H8, V4.S4, V2.S4 \
	UBFX $(8*at), sizes, $8, R9 \
	VST1.P [V1.S4, V2.S4], (out)(R9)

#define BOTH(at) \
	EIGHT(at, R4, R6, R0) \
	EIGHT(at, R5, R7, R1) \
	VADD V5.S4, V4.S4, V4.S4

// func listEdgesNEON(starts, ends []uint32, blocks []edges, places *[256]uint64)
TEXT ·listEdgesNEON(SB), NOSPLIT, $0-80
	MOVD starts_base+0(FP), R0
	MOVD ends_base+24(FP), R1
	MOVD blocks_base+48(FP), R2
	MOVD blocks_len+56(FP), R3
	CBZ R3, done
	MOVD places+72(FP), R8
	VEOR V4.B16, V4.B16, V4.B16 // the offset of the byte's first bit
	MOVD $8, R9
	VDUP R9, V5.S4

block:
	LDP (R2), (R4, R5)
	VLD1.P 16(R2), [V3.B16]
	VCNT V3.B16, V3.B16
	VSHL $2, V3.B16, V3.B16
	VMOV V3.D[0], R6
	VMOV V3.D[1], R7
	BOTH(0)
	BOTH(1)
	BOTH(2)
	BOTH(3)
	BOTH(4)
	BOTH(5)
	BOTH(6)
	BOTH(7)
	SUBS $1, R3
	BNE block

done:
	RET
